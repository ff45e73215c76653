//! The module that `beamlogs/engine/_scanner.pyi` describes. The long loops run without the GIL.

use pyo3::prelude::*;

#[pymodule(name = "_scanner")]
mod module {
    use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, ToPyArray};
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;

    use crate::{columns, digests, json, line_set, numbering, scanner, sieve, span, times};

    type Spans<'py> = PyReadonlyArray1<'py, u64>;
    type Buffer<'py> = PyReadonlyArray1<'py, u8>;
    type Array<'py, T> = Bound<'py, PyArray1<T>>;
    type Nullable<'py, T> = (Array<'py, T>, columns::Validity);

    fn indexes(py: Python<'_>, values: Vec<u64>) -> Array<'_, i64> {
        values.into_iter().map(|value| value as i64).collect::<Vec<_>>().into_pyarray(py)
    }

    fn detached<T: Send>(spans: Spans, work: impl FnOnce(&[u64]) -> T + Send) -> PyResult<T> {
        let (py, spans) = (spans.py(), spans.as_slice()?);
        Ok(py.detach(move || work(spans)))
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
        ) -> PyResult<(Vec<Matched>, Array<'py, i64>)> {
            let scanned = detached(lines, |lines| self.0.scan(data, lines))?;
            let used = scanned.matched.into_iter().enumerate().filter(|(_, m)| !m.lines.is_empty());
            let matched = used.map(|(layout, found)| Matched {
                layout,
                fields: self.0.fields(layout).to_vec(),
                found,
            });
            Ok((matched.collect(), indexes(py, scanned.unsure)))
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
        fn lines<'py>(&self, py: Python<'py>) -> Array<'py, i64> {
            indexes(py, self.found.lines.clone())
        }

        fn spans<'py>(&self, py: Python<'py>, field: usize) -> Array<'py, u64> {
            py.detach(|| self.found.spans(field)).into_pyarray(py)
        }
    }

    #[pyclass(frozen, get_all)]
    struct Members {
        lines: Py<PyArray1<i64>>,
        names: Vec<String>,
        named: Vec<(String, Py<PyArray1<u32>>)>,
        firsts: Py<PyArray1<u32>>,
        codes: Py<PyArray1<u32>>,
        rests: Py<PyArray1<u64>>,
        values: Py<PyArray1<u64>>,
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
        let all = detached(lines, |lines| json::members(data, lines, &keys))?;
        let named = |name: &json::Name| {
            Some((name.text.clone(), name.members.as_ref()?.to_pyarray(py).unbind()))
        };
        Ok(Members {
            lines: indexes(py, all.lines).unbind(),
            named: all.names.iter().filter_map(named).collect(),
            names: all.names.into_iter().map(|name| name.text).collect(),
            firsts: all.firsts.into_pyarray(py).unbind(),
            codes: all.codes.into_pyarray(py).unbind(),
            rests: all.rests.into_pyarray(py).unbind(),
            values: all.values.into_pyarray(py).unbind(),
        })
    }

    #[pyfunction]
    fn lines<'py>(py: Python<'py>, data: &[u8]) -> (Array<'py, u64>, Array<'py, u8>, bool) {
        let lines = py.detach(|| span::lines(data));
        (lines.spans.into_pyarray(py), lines.first_bytes.into_pyarray(py), lines.is_ascii)
    }

    #[pyfunction]
    fn sift<'py>(
        py: Python<'py>,
        data: &[u8],
        needles: Vec<Vec<u8>>,
        escaped: &[u8],
        most: usize,
    ) -> Option<(Array<'py, u64>, usize)> {
        let (found, count) = py.detach(|| sieve::sift(data, &needles, escaped, most))?;
        Some((found.into_pyarray(py), count))
    }

    #[pyclass(frozen)]
    struct LineSet(line_set::LineSet);

    #[pymethods]
    impl LineSet {
        #[new]
        fn new(lines: Vec<Vec<u8>>) -> Self {
            LineSet(line_set::LineSet::new(lines))
        }

        fn find<'a>(&self, py: Python, data: &'a [u8]) -> Vec<(usize, &'a [u8])> {
            // A small file is searched sooner than the GIL comes back.
            if data.len() < 1 << 18 { self.0.find(data) } else { py.detach(|| self.0.find(data)) }
        }
    }

    #[pyfunction]
    fn views<'py>(py: Python<'py>, data: &[u8], spans: Spans) -> PyResult<Nullable<'py, u64>> {
        let (views, validity) = detached(spans, |spans| columns::views(data, spans))?;
        Ok((views.into_flattened().into_pyarray(py), validity))
    }

    #[pyfunction]
    fn dictionary<'py>(
        py: Python<'py>,
        data: &[u8],
        spans: Spans,
    ) -> PyResult<(Vec<u8>, Array<'py, u64>, Array<'py, u32>)> {
        let (texts, spans, codes) = detached(spans, |spans| columns::dictionary(data, spans))?;
        Ok((texts, spans.into_pyarray(py), codes.into_pyarray(py)))
    }

    #[pyfunction]
    fn integers<'py>(
        py: Python<'py>,
        data: &[u8],
        spans: Spans,
    ) -> PyResult<Option<Nullable<'py, i64>>> {
        let read = detached(spans, |spans| columns::integers(data, spans))?;
        Ok(read.map(|(values, validity)| (values.into_pyarray(py), validity)))
    }

    #[pyfunction]
    fn microseconds<'py>(
        py: Python<'py>,
        data: &[u8],
        spans: Spans,
        clf: bool,
        iso: bool,
        utc: bool,
    ) -> PyResult<Option<Array<'py, i64>>> {
        let spellings = times::Spellings { clf, iso, utc };
        let read = detached(spans, |spans| times::read(data, spans, spellings))?;
        Ok(read.map(|values| values.into_pyarray(py)))
    }

    /// An array's offset and length, and its validity, views and data.
    type Chunk<'py> = (usize, usize, Option<Buffer<'py>>, Buffer<'py>, Vec<Buffer<'py>>);

    fn views_of<'a>(chunk: &'a Chunk) -> Option<numbering::Views<'a>> {
        let (offset, length, validity, views, buffers) = chunk;
        Some(numbering::Views {
            views: views.as_slice().ok()?.as_chunks().0.get(*offset..offset + length)?,
            validity: match validity {
                Some(bits) => Some((bits.as_slice().ok()?, *offset)),
                None => None,
            },
            buffers: buffers.iter().map(|each| each.as_slice().ok()).collect::<Option<_>>()?,
        })
    }

    fn on_texts<T: Send>(
        py: Python,
        chunks: Vec<Chunk>,
        work: impl FnOnce(&[numbering::Views]) -> Option<T> + Send,
    ) -> PyResult<T> {
        let chunks: Option<Vec<_>> = chunks.iter().map(views_of).collect();
        let result = chunks.and_then(|chunks| py.detach(|| work(&chunks)));
        result.ok_or_else(|| PyValueError::new_err("a text lies outside its buffers"))
    }

    #[pyfunction]
    fn blake2s(py: Python, chunks: Vec<Chunk>, digits: usize) -> PyResult<Vec<u8>> {
        on_texts(py, chunks, |chunks| digests::blake2s(chunks, digits))
    }

    #[pyfunction]
    fn distinct<'py>(
        py: Python<'py>,
        chunks: Vec<Chunk>,
    ) -> PyResult<(Array<'py, i64>, Array<'py, u8>, Array<'py, u32>)> {
        let (numbering::Texts { offsets, data, .. }, codes) =
            on_texts(py, chunks, numbering::distinct)?;
        Ok((offsets.into_pyarray(py), data.into_pyarray(py), codes.into_pyarray(py)))
    }

    #[pyfunction]
    fn groups<'py>(
        py: Python<'py>,
        rows: usize,
        columns: Vec<PyReadonlyArray1<i64>>,
    ) -> PyResult<(Array<'py, i64>, Array<'py, u32>)> {
        let columns: Vec<_> =
            columns.iter().map(|each| each.as_slice()).collect::<Result<_, _>>()?;
        let found = py.detach(|| numbering::groups(rows, &columns));
        Ok((found.numbers.into_pyarray(py), found.first_rows.into_pyarray(py)))
    }
}
