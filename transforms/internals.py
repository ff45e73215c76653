"""All that the transforms assume of Beam beyond its documented API. Each has its test."""

import contextlib
import functools
import itertools
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.internal.cloudpickle import cloudpickle
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import S3Options
from apache_beam.options.value_provider import RuntimeValueProvider
from apache_beam.pvalue import PCollection
from apache_beam.transforms.ptransform import get_named_nested_pvalues
from apache_beam.typehints import schemas, typehints
from apache_beam.typehints.decorators import IOTypeHints
from apache_beam.typehints.row_type import RowTypeConstraint


class Composite(beam.PTransform):
    """A transform that checks its own input, and has a say in the types of its steps."""

    def __init_subclass__(cls) -> None:
        if "expand" in vars(cls):
            cls.expand = _retyping(vars(cls)["expand"])

    def default_type_hints(self) -> Any:
        # Beam would read the annotations of `expand`, and warn of each that is no PCollection.
        return IOTypeHints.empty()

    def retype(self, element_type: Any) -> Any:
        """The type that a collection inside this transform gets in place of the inferred one."""
        return element_type


def _retyping(expand: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    @functools.wraps(expand)
    def retyping(self: Composite, given: Any) -> Any:
        result = expand(self, given)
        _, first = next(get_named_nested_pvalues(given, as_inputs=True))
        for step in _steps_of(first.pipeline):
            for collection in step.outputs.values():
                collection.element_type = _swapped(collection.element_type, self.retype)
        return result

    return retyping


def _steps_of(pipeline: beam.Pipeline) -> list[Any]:
    """Those that the transform which is being expanded has applied, at any depth."""
    steps = list(pipeline._current_transform().parts)
    for step in steps:
        steps += [] if isinstance(step.transform, Composite) else step.parts
    return steps


def _swapped(hint: Any, swap: Callable[[Any], Any]) -> Any:
    if isinstance(hint, typehints.TupleConstraint):
        return typehints.Tuple[tuple(_swapped(each, swap) for each in hint.tuple_types)]
    if isinstance(hint, typehints.IterableTypeConstraint):
        return typehints.Iterable[_swapped(hint.inner_type, swap)]
    if isinstance(hint, typehints.ListConstraint):
        return typehints.List[_swapped(hint.inner_type, swap)]
    if isinstance(hint, typehints.DictConstraint):
        return typehints.Dict[hint.key_type, _swapped(hint.value_type, swap)]
    return swap(hint)


def declare(collection: PCollection, element_type: Any) -> PCollection:
    """Say what a collection holds, which chooses its coder. Beam cannot tell for a side output."""
    collection.element_type = typehints.normalize(element_type)
    return collection


def declare_unbounded(collection: PCollection) -> None:
    """Beam does so only for a step's main output."""
    collection.is_bounded = False


def may_hold(collection: Any, kind: Any) -> bool:
    """Whether it is a collection whose elements are of this type, or of an unknown one."""
    return isinstance(collection, PCollection) and typehints.is_consistent_with(
        collection.element_type or Any, kind
    )


def holds(collection: Any, kind: Any) -> bool:
    return may_hold(collection, kind) and not may_hold(collection, type(None))


def is_windowed(collection: PCollection) -> bool:
    return not collection.windowing.is_default()


def row_type(fields: Iterable[tuple[str, Any]]) -> Any:
    return RowTypeConstraint.from_fields(list(fields))


def row_fields(collection: PCollection) -> dict[str, Any] | None:
    """The fields' Python types, or None if the elements have no schema."""
    try:
        return dict(schemas.named_fields_from_element_type(collection.element_type))
    except (TypeError, ValueError):
        return None


def attach(collection: PCollection, name: str, value: Any) -> PCollection:
    """Leave a note on a collection, for the transforms that are applied downstream."""
    setattr(collection, f"beamlogs_{name}", value)
    return collection


def attached(collection: Any, name: str) -> Iterator[Any]:
    """The nearest note of that name on each way upstream."""
    ahead, visited = [collection], set()
    for each in ahead:
        if hasattr(each, f"beamlogs_{name}"):
            yield getattr(each, f"beamlogs_{name}")
        elif isinstance(each, PCollection) and each not in visited:
            visited.add(each)
            ahead += getattr(each.producer, "inputs", ())


def flattened_into(collection: PCollection) -> Iterator[PCollection]:
    """The collection and, if `Flatten` made it, its parts. Engines need one coder for them all."""
    yield collection
    if isinstance(getattr(collection.producer, "transform", None), beam.Flatten):
        for part in collection.producer.inputs:
            yield from flattened_into(part)


def pickled(value: Any, with_code_of: Iterable[str] = ()) -> bytes:
    """As Beam pickles it. What the named modules define is written out, and not just named."""
    already = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as undo:
        for name in set(with_code_of) & (sys.modules.keys() - already):
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return cloudpickle.dumps(value)


def unused_label(pipeline: beam.Pipeline, label: str) -> str:
    """The label for a function's step, numbered if the function was called here before."""
    taken = {step.full_label.rpartition("/")[2] for step in pipeline._current_transform().parts}
    labels = itertools.chain([label], (f"{label} {number}" for number in itertools.count(2)))
    return next(each for each in labels if each not in taken)


def file_system_options() -> Any:
    """Those of the newest pipeline, or on a worker, of its job. None before there is one.

    Beam hands them to its own file systems, and has no public way to ask for them.
    """
    return FileSystems._pipeline_options or RuntimeValueProvider.runtime_options


def s3_settings(options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments of a boto3 client, and the keys of its session.

    Only this function of Beam's lays --s3_* over --aws_*, and fetches keys that are secrets.
    """
    from apache_beam.io.aws.clients.client_options import get_client_kwargs, view_options

    settings = get_client_kwargs(options, S3Options)
    keys = {name: settings.pop(name) for name in list(settings) if name.startswith("aws_")}
    return settings | {"api_version": view_options(options, S3Options).s3_api_version}, keys


def yaml_input_name() -> str | None:
    """The name that a Beam YAML step, which is being expanded, gives to its only input.

    Beam hands a single input over bare, and has no hook that shows a provider the step's inputs.
    """
    from apache_beam.yaml.yaml_transform import expand_leaf_transform

    for frame, _ in traceback.walk_stack(None):
        if frame.f_code is expand_leaf_transform.__code__:
            return next((name for name in frame.f_locals["spec"]["input"] if name != "input"), None)
    return None


def needs_no_yaml_input(make: Any) -> None:
    """Mark the function behind a Beam YAML step as a source. A provider's listing cannot say so."""
    make._yaml_requires_inputs = False


def runs_here(pipeline: Any) -> bool:
    """Whether its workers are sure to be on this machine. Options do not name a runner's object."""
    return bool(re.search("Direct|FnApi|Prism", type(pipeline.runner).__name__))
