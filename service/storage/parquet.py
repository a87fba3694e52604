"""Telling a missing or damaged Parquet file of the volume from a fault that will pass."""

from pathlib import Path

from service.kit.errors import ConflictError
from service.storage.volume import Volume

_ROWS_PER_READ = 5_000


def damage_of(path: Path, *, thorough: bool = False) -> str | None:
    """The file's end shows whether it was cut short. With `thorough`, every page is read."""
    import pyarrow.parquet as pq
    from pyarrow import ArrowInvalid

    try:
        with pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as file:
            for _ in file.iter_batches(_ROWS_PER_READ, use_threads=False) if thorough else ():
                pass
    except FileNotFoundError:
        return "missing"
    except (ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # the disk's own fault
            raise
        return "damaged"
    return None


def check_whole(volume: Volume, file: str, noun: str, name: str, *, thorough: bool = False) -> None:
    if damage := damage_of(volume.path(file), thorough=thorough):
        raise ConflictError(
            f"{noun}_damaged",
            f"The file of the {noun} {name} is {damage}. Restore {file} from a backup, or delete "
            f"the {noun} and make it again.",
        )
