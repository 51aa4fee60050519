"""Turns each video under a folder into a .npy file, on Ray. Run it again to resume.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import fcntl
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cluster import connect, share_out
from command import new_parser
from convert import convert

SUFFIXES = "3gp,avi,flv,h264,h265,hevc,m2ts,m4v,mkv,mov,mp4,mpeg,mpg,mts,mxf,ogv,ts,webm,wmv"
RETRIES = 3


def parse_arguments() -> argparse.Namespace:
    parser = new_parser("pipelines/ray-dataset", __doc__)
    add = parser.add_argument
    add("videos", type=Path, help="a folder, searched with its subfolders")
    add("tensors", type=Path, help="a folder, which gets a/b.mp4.npy for the video a/b.mp4")
    add("--ops", help="the chain, in place of the recipe's")
    add("--workers", type=int, help="default: one for each GPU, or without any for each core")
    add("--address", help="a running cluster's, or auto; default: start Ray on this machine")
    add("--suffixes", default=SUFFIXES, help="of the files to take; default: %(default)s")
    args = parser.parse_args()
    if args.workers is not None and args.workers < 1:
        parser.error("--workers must be 1 or more")
    args.videos, args.tensors = args.videos.resolve(), args.tensors.resolve()
    return args


def find_jobs(args: argparse.Namespace) -> dict[Path, Path]:
    """Returns each video's result. The largest come first, so that the workers end together."""
    suffixes = args.suffixes.lower().split(",")
    videos = [v for v in args.videos.rglob("*") if v.suffix[1:].lower() in suffixes and v.is_file()]
    if not videos:
        sys.exit(f"{args.videos} is no folder with videos; --suffixes says which files count")
    videos.sort(key=lambda video: (-video.stat().st_size, video))
    return {video: args.tensors / f"{video.relative_to(args.videos)}.npy" for video in videos}


def is_done(video: Path, result: Path) -> bool:
    return result.exists() and result.stat().st_mtime >= video.stat().st_mtime


@contextmanager
def claim(tensors: Path, ops: str) -> Iterator[Path]:
    """Keeps the folder to one run at a time and to one chain. Gives a folder for drafts."""
    drafts = tensors / ".drafts"
    tensors.mkdir(parents=True, exist_ok=True)
    with (tensors / "chain.txt").open("a+") as record:
        try:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"another run is writing to {tensors}; wait for it, or give another folder")
        record.seek(0)
        earlier = record.read().strip()
        if earlier != ops.strip():
            if earlier and any(tensors.rglob("*.npy")):
                sys.exit(f"{tensors} holds the results of {earlier}; give another folder")
            record.truncate(0)
            print(ops, file=record, flush=True)
        shutil.rmtree(drafts, ignore_errors=True)
        drafts.mkdir(exist_ok=True)
        try:
            yield drafts
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def convert_all(
    jobs: dict[Path, Path], drafts: Path, args: argparse.Namespace
) -> Iterator[tuple[bool, str]]:
    """Gives each job's outcome as it ends. Ray runs a task again if its worker dies."""
    with connect(args.address, args.workers) as ray:
        has = ray.cluster_resources()
        gpus = 0 if args.backend.startswith("cpu") else int(has.get("GPU", 0))
        workers, gpu_share = share_out(int(has.get("CPU", 0)), gpus, args.workers)
        tqdm.write(f"workers:    {workers}, on {gpus} GPUs")
        # With max_calls=0 a worker on a GPU is kept too, and with it the compiled kernels.
        task = ray.remote(num_gpus=gpu_share, max_retries=RETRIES, max_calls=0)(convert)

        waiting = list(reversed(jobs))
        running: dict[Any, Path] = {}
        while waiting or running:
            while waiting and len(running) < workers:
                video = waiting.pop()
                running[task.remote(video, jobs[video], drafts, args.ops, args.backend)] = video
            (ended,), _ = ray.wait(list(running))
            video = running.pop(ended)
            try:
                yield ray.get(ended)
            except ray.exceptions.RayError as error:
                yield False, f"{video}: {error}"


def run(args: argparse.Namespace) -> int:
    """Returns the number of videos that failed."""
    jobs = find_jobs(args)
    made = failed = 0
    with claim(args.tensors, args.ops) as drafts:
        left = {video: result for video, result in jobs.items() if not is_done(video, result)}
        earlier = len(jobs) - len(left)
        with tqdm(total=len(jobs), initial=earlier, unit=" videos") as progress:
            for worked, line in convert_all(left, drafts, args) if left else ():
                made, failed = made + worked, failed + (not worked)
                progress.update()
                progress.write(line, file=sys.stdout if worked else sys.stderr)
    print(f"videos:     {made} converted, {earlier} done earlier, {failed} failed")
    return failed


def main() -> None:
    try:
        sys.exit(1 if run(parse_arguments()) else 0)
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command goes on from here")


if __name__ == "__main__":
    main()
