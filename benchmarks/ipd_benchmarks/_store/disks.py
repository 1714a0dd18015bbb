"""Telling a local disk from a network's."""

import os
from pathlib import Path

from ipd_env.support import unknown_name

SETTING = "IPD_DISK"
# Any other kind is taken for a network's, which is slower but never unsafe.
_LOCAL_KINDS = {
    *("apfs", "bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "hfs"),
    *("ntfs", "overlay", "refs", "tmpfs", "xfs", "zfs"),
}


def is_on_local_disk(file: Path) -> bool:
    if told := os.environ.get(SETTING):
        if told not in ("local", "network"):
            raise unknown_name(f"value of {SETTING}", told, ["local", "network"])
        return told == "local"
    import psutil  # type: ignore[import-untyped, unused-ignore]

    path = file.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    if not mounts:  # such as a Windows share
        return False
    # Of mounts at one place, the last hides the others.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint))
    return mount.fstype.lower() in _LOCAL_KINDS and "remote" not in mount.opts.split(",")
