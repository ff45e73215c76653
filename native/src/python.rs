//! The module that `beamlogs/parsing/_scanner.pyi` describes. The long loops run without the GIL.

use pyo3::prelude::*;

#[pymodule(name = "_scanner")]
mod module {
    use pyo3::buffer::PyBuffer;
    use pyo3::prelude::*;
    use pyo3::types::PyBytes;

    use crate::{columns, json, scanner, span, times};

    type Spans = PyBuffer<u64>;
    type Bytes<'py> = Bound<'py, PyBytes>;
    type Nullable<'py> = (Bytes<'py>, columns::Validity);

    fn bytes<'py, T: bytemuck::NoUninit>(py: Python<'py>, values: &[T]) -> Bytes<'py> {
        PyBytes::new(py, bytemuck::cast_slice(values))
    }

    fn detached<T: Send>(
        py: Python,
        spans: Spans,
        work: impl FnOnce(&[u64]) -> T + Send,
    ) -> PyResult<T> {
        let spans = spans.to_vec(py)?;
        Ok(py.detach(move || work(&spans)))
    }

    #[pyclass(frozen)]
    struct Scanner(scanner::Scanner);

    #[pymethods]
    impl Scanner {
        #[new]
        fn new(py: Python, patterns: Vec<String>) -> Self {
            Scanner(py.detach(|| scanner::Scanner::new(&patterns)))
        }

        fn scan<'py>(
            &self,
            py: Python<'py>,
            data: &[u8],
            lines: Spans,
        ) -> PyResult<(Vec<Matched>, Bytes<'py>)> {
            let scanned = detached(py, lines, |lines| self.0.scan(data, lines))?;
            let used = scanned.matched.into_iter().enumerate().filter(|(_, m)| !m.lines.is_empty());
            let matched = used.map(|(layout, found)| Matched {
                layout,
                fields: self.0.fields(layout).to_vec(),
                found,
            });
            Ok((matched.collect(), bytes(py, &scanned.unsure)))
        }
    }

    #[pyclass(frozen)]
    struct Matched {
        #[pyo3(get)]
        layout: usize,
        #[pyo3(get)]
        fields: Vec<String>,
        found: scanner::Matched,
    }

    #[pymethods]
    impl Matched {
        fn lines<'py>(&self, py: Python<'py>) -> Bytes<'py> {
            bytes(py, &self.found.lines)
        }

        fn spans<'py>(&self, py: Python<'py>, field: usize) -> Bytes<'py> {
            bytes(py, &self.found.spans(field))
        }
    }

    #[pyclass(frozen, get_all)]
    struct Members {
        lines: Py<PyBytes>,
        names: Vec<String>,
        named: Vec<(String, Py<PyBytes>)>,
        objects: Py<PyBytes>,
        codes: Py<PyBytes>,
        rests: Py<PyBytes>,
    }

    #[pyfunction]
    fn members(
        py: Python,
        data: &[u8],
        lines: Spans,
        wanted: Vec<String>,
        opened: Vec<String>,
    ) -> PyResult<Members> {
        let keys = json::Keys {
            wanted: wanted.into_iter().collect(),
            opened: opened.into_iter().collect(),
        };
        let all = detached(py, lines, |lines| json::members(data, lines, &keys))?;
        let named = |name: &json::Name| {
            Some((name.text.clone(), bytes(py, name.members.as_ref()?).unbind()))
        };
        Ok(Members {
            lines: bytes(py, &all.lines).unbind(),
            named: all.names.iter().filter_map(named).collect(),
            names: all.names.into_iter().map(|name| name.text).collect(),
            objects: bytes(py, &all.objects).unbind(),
            codes: bytes(py, &all.codes).unbind(),
            rests: bytes(py, &all.rests).unbind(),
        })
    }

    #[pyfunction]
    fn plain_values<'py>(
        py: Python<'py>,
        data: &[u8],
        rests: Spans,
    ) -> PyResult<Option<Bytes<'py>>> {
        let values = detached(py, rests, |rests| json::plain_values(data, rests))?;
        Ok(values.map(|spans| bytes(py, &spans)))
    }

    #[pyfunction]
    fn lines<'py>(py: Python<'py>, data: &[u8]) -> (Bytes<'py>, Bytes<'py>, bool) {
        let lines = py.detach(|| span::lines(data));
        (bytes(py, &lines.spans), bytes(py, &lines.first_bytes), lines.is_ascii)
    }

    #[pyfunction]
    fn views<'py>(py: Python<'py>, data: &[u8], spans: Spans) -> PyResult<Nullable<'py>> {
        let (views, validity) = detached(py, spans, |spans| columns::views(data, spans))?;
        Ok((bytes(py, &views), validity))
    }

    #[pyfunction]
    fn dictionary<'py>(
        py: Python<'py>,
        data: &[u8],
        spans: Spans,
    ) -> PyResult<(Bytes<'py>, Bytes<'py>)> {
        let (distinct, codes) = detached(py, spans, |spans| columns::dictionary(data, spans))?;
        Ok((bytes(py, &distinct), bytes(py, &codes)))
    }

    #[pyfunction]
    fn integers<'py>(
        py: Python<'py>,
        data: &[u8],
        spans: Spans,
    ) -> PyResult<Option<Nullable<'py>>> {
        let read = detached(py, spans, |spans| columns::integers(data, spans))?;
        Ok(read.map(|(values, validity)| (bytes(py, &values), validity)))
    }

    #[pyfunction]
    fn microseconds<'py>(
        py: Python<'py>,
        data: &[u8],
        spans: Spans,
        clf: bool,
        iso: bool,
        utc: bool,
    ) -> PyResult<Option<Bytes<'py>>> {
        let spellings = times::Spellings { clf, iso, utc };
        let read = detached(py, spans, |spans| times::read(data, spans, spellings))?;
        Ok(read.map(|values| bytes(py, &values)))
    }
}
