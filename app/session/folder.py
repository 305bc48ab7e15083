"""The folder that a session or an analysis leaves."""

from pathlib import Path


def new_folder(path: Path, overwrite: bool = False) -> Path:
    """Make a folder that its owner alone can read. One that holds files is refused unless `overwrite`."""
    if path.exists() and not path.is_dir():
        raise NotADirectoryError(f"{path} is a file. Name a folder with -o.")
    if path.exists() and any(path.iterdir()) and not overwrite:
        raise FileExistsError(f"{path} already holds files. Name another folder with -o, or add --overwrite.")
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.chmod(0o700)
    return path
