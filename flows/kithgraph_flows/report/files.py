"""Reports lie beside the models, so whatever deletes a target's folder deletes them too."""

from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from kithgraph_core.errors import UnreachableError
from kithgraph_core.home import write_private
from kithgraph_flows.store.models import ModelStore

SUFFIX = ".html"


def save_report(store: ModelStore, run_id: str, page: str, keep: int) -> str:
    """Write `<run_id>.html`, whole or not at all, and say where. Of all reports, `keep` stay, this one included."""
    files = fsspec.url_to_fs(store.url)[0]
    path, draft = f"{store.folder}/{run_id}{SUFFIX}", f"{store.folder}/.{run_id}{SUFFIX}"
    try:
        if isinstance(files, LocalFileSystem):
            write_private(Path(path), page.encode())
        else:
            files.makedirs(store.folder, exist_ok=True)
            files.pipe_file(draft, page.encode())
            files.mv(draft, path)
        others = [name for name in files.ls(store.folder, detail=False) if name.endswith(SUFFIX) and run_id not in name]
        for name in sorted(others, reverse=True)[keep - 1 :]:
            files.rm_file(name)
    except OSError as error:
        cause = error.strerror or type(error).__name__
        raise UnreachableError(f"The report cannot be saved in {store.url}: {cause}. Check [store] url.") from None
    return f"{store.url}/{run_id}{SUFFIX}"
