"""`edgekit info`"""

import platform
from importlib import import_module
from typing import Annotated

import typer

import edgekit

_LIBRARIES = ("torch", "timm", "numpy", "cv2", "PIL", "safetensors", "scipy")


def _gpu(index: int) -> str:
    import torch

    from edgekit.ops import runtime

    card = torch.cuda.get_device_properties(index)
    status = runtime.device_status(index)
    if status.problem:
        kernels = f"plain torch, because {status.problem}"
    else:
        halves = [
            runtime.PRECISIONS[half] for half in runtime.HALF_TYPES if status.multiplies(half)
        ]
        kernels = f"edgekit's kernels, with tensor cores in {' and '.join(halves) or 'no type'}"
    memory = f"{card.total_memory / 2**30:.0f} GiB"
    return f"{card.name}, sm_{card.major}{card.minor}, {memory}; {kernels}"


def _facts() -> dict[str, object]:
    import torch

    from edgekit.io.weightfile import SHIPPED
    from edgekit.ops import runtime
    from edgekit.system.devices import choose_device

    sets = ", ".join(runtime.INSTRUCTION_SETS)
    facts = {
        "edgekit": edgekit.__version__,
        "build": runtime.BUILD
        + (f", because {runtime.WHY_NO_CUDA}" if runtime.WHY_NO_CUDA else ""),
        "python": f"{platform.python_version()} on {platform.platform()}",
        **{name: import_module(name).__version__ for name in _LIBRARIES},
        "instruction set": f"{runtime.instruction_set} (of {sets})",
        "faster than float32": ", ".join(runtime.gainful_arithmetics()) or "nothing",
        "threads": torch.get_num_threads(),
        "weights": ", ".join(sorted(path.stem for path in SHIPPED.glob("*.safetensors"))),
        "default device": choose_device(None),
    }
    if not torch.cuda.is_available():
        facts["CUDA"] = "torch finds no GPU" if torch.version.cuda else "torch was built without it"
    return facts | {f"cuda:{index}": _gpu(index) for index in range(torch.cuda.device_count())}


def _kernels_pass() -> bool:
    import torch

    from edgekit.cli import selfcheck

    passed = True
    for name in ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]:
        print(f"\nkernels on {name}", flush=True)
        findings = selfcheck.check(torch.device(name))
        for line in [str(finding) for finding in findings] or ["none run there"]:
            print(f"  {line}")
        passed &= all(finding.passed for finding in findings)
    return passed


def info(
    check: Annotated[
        bool,
        typer.Option("--check", help="Run every kernel against its plain form, on each device."),
    ] = False,
) -> None:
    """Print what a bug report needs: versions, the build, instruction sets and devices."""
    for name, value in _facts().items():
        print(f"{name:16} {value}")
    if check and not _kernels_pass():
        raise typer.Exit(1)
