"""The ways into the solver. Each makes a job, whose keys are those of the command line."""

import inspect
import numpy as np
import os
from . import _run
from ._errors import Names, reworded
from ._inputs import TAKES_ARRAY, add_keys
from ._model import Floats, Model
from ._result import Result
from collections.abc import Callable, Mapping
from numpy.typing import ArrayLike
from typing import Any

_SECTIONS = {key.partition(".")[0] for key in TAKES_ARRAY}
_NAMED_BY = {"method": "method.name", "prior": "prior.kind"}
# What users of SciPy and scikit-learn try first. The nearest spelling would mislead them.
_ELSEWHERE = {
    **dict.fromkeys(["p0", "x0"], "start"),
    **dict.fromkeys(["max_iter", "maxiter", "maxfev", "epochs"], 'stop={"epochs": ...}'),
    "bounds": "lower and upper",
    "absolute_sigma": "sigma, which is always absolute",
    "jac": "jacobian",
    "theta": "angles",
    "hidden_layer_sizes": "hidden",
    "n_jobs": "threads",
}
_OF_THE_CALL = ("out", "fresh", "progress", "mpi")


def run_job(
    name: str,
    job: Mapping[str, Any],
    keywords: Mapping[str, Any],
    names: Names,
    reads_file: bool = False,
) -> Result:
    def make_keys() -> dict[str, object]:
        keys: dict[str, object] = {}
        try:
            add_keys(keys, "", job)
            for keyword, value in keywords.items():
                if keyword not in _OF_THE_CALL:
                    add_keys(keys, _key_for(keyword, value), value)
        except ValueError as error:
            raise ValueError(reworded(str(error), names)) from None
        return keys

    how = {keyword: keywords[keyword] for keyword in _OF_THE_CALL if keyword in keywords}
    return _run.run(name, make_keys, names, reads_file, **how)


def _key_for(keyword: str, value: object) -> str:
    if keyword in _ELSEWHERE:
        raise ValueError(f"there is no keyword {keyword}; use {_ELSEWHERE[keyword]}")
    if keyword == "threads":
        return "parallel.threads"
    if keyword in _NAMED_BY and isinstance(value, str):
        return _NAMED_BY[keyword]
    is_whole_key = "." in keyword or (keyword in _SECTIONS and isinstance(value, Mapping))
    is_misused_section = keyword in _SECTIONS and f"problem.{keyword}" not in TAKES_ARRAY
    return keyword if is_whole_key or is_misused_section else f"problem.{keyword}"


def solve(job: Mapping[str, Any] | str | os.PathLike[str], **keywords: Any) -> Result:
    """Solves a job: the path of a TOML file, or the same as a dictionary, with arrays, sparse
    matrices or frames in place of files.

    Every function of this package takes these keywords:

    - a key of `[problem]`, such as `lower=0`;
    - another section as a dictionary, such as `noise={"sigma": 0.1}`; `method` and `prior` may
      also be just a name;
    - `threads`: a number of workers, or "all";
    - `out`: a folder for checkpoints, results and the report. The same call goes on from there,
      unless `fresh=True`. Without it nothing is written;
    - `progress`: True or False; by default a run speaks, on standard error, after two seconds;
    - `mpi=False`: under mpirun, solve on this rank alone.

    Bad input raises ValueError, and a run that fails SolverError. A doubtful result warns.
    """
    if isinstance(job, Mapping):
        return run_job("job", job, keywords, {})
    return run_job(os.fsdecode(job), {}, keywords, {}, reads_file=True)


def lstsq(A: Any, b: ArrayLike, **keywords: Any) -> Result:
    """The least-squares solution of A x = b; with `noise`, a regularised one if that is better.

    A is dense, sparse or a LinearOperator. See `solve` for the keywords.
    """
    problem = {"problem.kind": "linear", "problem.matrix": A, "problem.rhs": b}
    names = {"problem.": "", "problem.matrix": "A", "problem.rhs": "b"}
    return run_job("lstsq", problem, keywords, names)


def reconstruct(sinogram: Any, angles: Any = None, **keywords: Any) -> Result:
    """The image from a scan of view × detector, or the stack from view × slice × detector.

    The angles are in degrees. Raw counts need `flat` and `dark`. A Data Exchange or NeXus file has
    all of these, so its path will do. See `solve` for the keywords.
    """
    problem = {"problem.kind": "tomography", "problem.data": sinogram, "problem.angles": angles}
    return run_job("reconstruct", problem, keywords, {"problem.": "", "problem.data": "sinogram"})


def deblur(image: Any, psf: Any, **keywords: Any) -> Result:
    """The sharp image. `psf` is the kernel, or `{"gaussian": sigma}`.

    See `solve` for the keywords.
    """
    problem = {"problem.kind": "deblur", "problem.image": image, "problem.psf": psf}
    return run_job("deblur", problem, keywords, {"problem.": ""})


def _norms_of_rows(sigma: ArrayLike, shape: tuple[int, ...]) -> ArrayLike:
    if np.ndim(sigma) == 0 or len(shape) < 2:
        return sigma
    rows = np.reshape(sigma, (np.shape(sigma)[0], -1))
    if (rows != rows[:, :1]).any():
        raise ValueError(
            "sigma: it differs within a row of y; flatten y, sigma and the model's values"
        )
    return rows[:, 0] * np.sqrt(np.prod(shape[1:]))


def fit(
    model: Callable[[Any, Floats], ArrayLike],
    t: Any,
    y: ArrayLike,
    start: ArrayLike,
    *,
    jacobian: Callable[[Any, Floats], ArrayLike] | None = None,
    adjoint: Callable[[Any, Floats, Floats], ArrayLike] | None = None,
    sigma: ArrayLike | None = None,
    **keywords: Any,
) -> Result:
    """The x at which `model(t, x)` fits y best, searched from `start`, with its standard errors.

    `sigma` is the standard deviation of the noise: one for all values, or one for each row of y.
    `lower` and `upper` bound x. See `Model` for the derivatives, and `solve` for the keywords.
    """
    problem = {
        "problem.kind": "function",
        "problem.model": Model(model, t, jacobian=jacobian, adjoint=adjoint),
        "problem.data": y,
        "problem.start": start,
    }
    names = {"problem.": "", "problem.data": "y"}
    if sigma is not None:
        key = "noise.delta" if np.ndim(sigma) else "noise.sigma"
        problem[key], names[key] = _norms_of_rows(sigma, np.shape(y)), "sigma"
    try:
        return run_job("fit", problem, keywords, names)
    except (TypeError, IndexError, ValueError) as error:
        code = getattr(model, "__code__", None)
        if code and (code.co_argcount > 2 or code.co_flags & inspect.CO_VARARGS):
            error.add_note("psgd calls model(t, x), with all the unknowns in the one array x.")
        raise
