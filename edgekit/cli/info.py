"""`edgekit info`"""

import platform
from importlib import import_module

import edgekit

_LIBRARIES = ("torch", "timm", "numpy", "cv2", "PIL", "safetensors", "scipy")


def info() -> None:
    """Print what a bug report needs: versions, the build, instruction sets and devices."""
    import torch

    from edgekit.io.weightfile import SHIPPED
    from edgekit.ops import runtime
    from edgekit.system.devices import choose_device

    sets = ", ".join(runtime.INSTRUCTION_SETS)
    rows = {
        "edgekit": edgekit.__version__,
        "build": runtime.BUILD,
        "python": f"{platform.python_version()} on {platform.platform()}",
        **{name: import_module(name).__version__ for name in _LIBRARIES},
        "instruction set": f"{runtime.instruction_set} (of {sets})",
        "CPU bfloat16": "yes" if runtime.CPU_HAS_BFLOAT16 else "no",
        "threads": torch.get_num_threads(),
        "weights": ", ".join(sorted(path.stem for path in SHIPPED.glob("*.safetensors"))),
        "default device": choose_device(None),
    }
    if not torch.cuda.is_available():
        rows["CUDA"] = "torch finds no GPU" if torch.version.cuda else "torch was built without it"
    for index in range(torch.cuda.device_count()):
        card, status = torch.cuda.get_device_properties(index), runtime.device_status(index)
        kernels = "edgekit's kernels" + (
            "" if status.architecture >= 80 else ", but the meta block in torch"
        )
        rows[f"cuda:{index}"] = (
            f"{card.name}, sm_{card.major}{card.minor}, {card.total_memory / 2**30:.0f} GiB; "
            + (f"plain torch, because {status.problem}" if status.problem else kernels)
        )
    for name, value in rows.items():
        print(f"{name:16} {value}")
