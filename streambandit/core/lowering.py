"""Teaches numba the marked functions and the `State` classes.

In compiled code a state is a pointer and two counts, and a field is an offset from the pointer.
So a name costs no more than an index would.
"""

from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any, no_type_check

from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates
from numba.np.arrayobj import make_array, populate_array

from .jit import MARKED
from .state import Size, State

# A round allocates nothing, and counting references to its views would double its cost.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_FLOATS = types.Array(types.float64, 1, "C")
_MEMBERS = [
    ("pointer", types.CPointer(types.float64)),  # type: ignore[no-untyped-call]
    *((name, types.intp) for name in ("start", "arms", "rows")),
]
_state_types: dict[type[State], Any] = {}
_taught: set[Callable[..., Any]] = set()


def teach() -> None:
    """Register all that was declared since the last call."""
    for function in MARKED.keys() - _taught:
        _register(function, partial(extending.overload, function))
        _taught.add(function)
    for state in _subclasses(State):
        _type_of(state)


def _register(function: Callable[..., Any], overload: Callable[..., Any]) -> None:
    options = {**OPTIONS, "no_cpython_wrapper": True, "forceinline": True, **MARKED[function]}
    overload(jit_options=options)(wraps(function)(lambda *_: function))


def _subclasses(state: type[State]) -> Iterator[type[State]]:
    for subclass in state.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


@no_type_check
def _type_of(state):
    if state not in _state_types:
        # numba finds attributes and methods by a type's class, so each state has its own.
        family = type(f"{state.__name__}Type", (types.Type,), {})
        _state_types[state] = family(f"{state.__module__}.{state.__qualname__}")
        extending.register_model(family)(_model)
        _add_constructor(state)
        _add_fields(state, family)
        for name in dir(state):
            method = getattr(state, name, None) if name not in state.fields else None
            if callable(method) and method in MARKED:
                _register(method, partial(extending.overload_method, family, name))
    return _state_types[state]


@no_type_check
def _model(manager, state_type):
    return extending.models.StructModel(manager, state_type, _MEMBERS)


@no_type_check
def _count(builder, size: Size, view):
    """`Size.at`, in the compiler's instructions."""
    fixed, per_arm, per_class = map(cgutils.intp_t, size)
    columns = builder.add(per_arm, builder.mul(per_class, view.rows))
    return builder.add(fixed, builder.mul(columns, view.arms))


@no_type_check
def _add_constructor(state):
    @extending.type_callable(state)
    def typer(context):
        return lambda values, start, arms, rows: _state_types[state]

    @extending.lower_builtin(state, _FLOATS, types.intp, types.intp, types.intp)
    def construct(context, builder, signature, arguments):
        values = make_array(_FLOATS)(context, builder, arguments[0])
        view = cgutils.create_struct_proxy(signature.return_type)(context, builder)
        view.start, view.arms, view.rows = arguments[1:]
        view.pointer = builder.gep(values.data, [view.start], inbounds=True)
        if context.enable_boundscheck:
            end = builder.add(view.start, _count(builder, state.size, view))
            one_past = builder.add(values.nitems, cgutils.intp_t(1))
            cgutils.do_boundscheck(context, builder, end, one_past)
        return view._getvalue()


@no_type_check
def _add_fields(state, family):
    def type_of(name):
        if name in ("arms", "end"):
            return types.intp
        if (field := state.fields.get(name)) is None:
            return None
        if field.nested:
            return _type_of(field.kind)
        return {float: types.float64, int: types.intp}.get(field.kind, _FLOATS)

    @templates.infer_getattr
    class Attributes(templates.AttributeTemplate):
        key = family

        def generic_resolve(self, _, name):
            return type_of(name)

    @extending.lower_getattr_generic(family)
    def get(context, builder, state_type, value, name):
        view = cgutils.create_struct_proxy(state_type)(context, builder, value)
        if name == "arms":
            return view.arms
        if name == "end":
            return builder.add(view.start, _count(builder, state.size, view))
        field, result = state.fields[name], type_of(name)
        offset = _count(builder, field.offset, view)
        pointer = builder.gep(view.pointer, [offset], inbounds=True)
        if field.nested:
            inner = cgutils.create_struct_proxy(result)(context, builder)
            inner.pointer, inner.start = pointer, builder.add(view.start, offset)
            inner.arms, inner.rows = view.arms, view.rows
            return inner._getvalue()
        if result is not _FLOATS:
            return context.cast(builder, builder.load(pointer), types.float64, result)
        array, shape = make_array(_FLOATS)(context, builder), [_count(builder, field.size, view)]
        populate_array(array, pointer, shape, [cgutils.intp_t(8)], itemsize=8, meminfo=None)
        return array._getvalue()

    @extending.lower_setattr_generic(family)
    def put(context, builder, signature, arguments, name):
        view = cgutils.create_struct_proxy(signature.args[0])(context, builder, arguments[0])
        offset = _count(builder, state.fields[name].offset, view)
        value = context.cast(builder, arguments[1], signature.args[1], types.float64)
        builder.store(value, builder.gep(view.pointer, [offset], inbounds=True))
