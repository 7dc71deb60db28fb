"""`nextreel train-encoder`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...streams.errors import OperatorError

if TYPE_CHECKING:
    from rich.progress import Progress

    from ...models.vision.encoders.labelled import Labelled
    from ...models.vision.training import ClipExample


def train_encoder(
    folder: Annotated[Path, typer.Argument(help="Videos at CLASS/GROUP/FILE or CLASS/FILE.")],
    output: Annotated[Path, typer.Option(help="Where the weights go.")] = Path("elu3dcnn.safetensors"),
    width: Annotated[
        int, typer.Option(min=1, max=128, help="Filters of the first layer; 64 in the paper.")
    ] = 16,
    side: Annotated[
        int, typer.Option(min=16, max=224, help="Frames' size in pixels; 112 in the paper.")
    ] = 48,
    activation: Annotated[Literal["elu", "relu"], typer.Option(help="relu gives plain C3D.")] = "elu",
    epochs: Annotated[int, typer.Option(min=1, help="Each takes one clip of every video.")] = 60,
    rate: Annotated[float, typer.Option(min=1e-7, max=1, help="The highest learning rate.")] = 3e-4,
    held_out: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of groups kept for a test.")
    ] = 0.2,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Decides the split and the first weights.")] = 0,
) -> None:
    """Train the ELU-3DCNN encoder from class-labelled folders, on a GPU if there is one.

    Clips of one recording belong in one GROUP folder, so that they are all trained on or all tested.
    """
    if output.is_dir() or not os.access(output.parent, os.W_OK) or not output.parent.is_dir():
        raise OperatorError(f"{output} cannot be written. Give --output a file's name in a writable folder.")

    from rich.console import Console
    from rich.progress import Progress

    from ...models.vision.encoders.labelled import find_labelled, split_by_group
    from ...models.vision.errors import EncoderError

    try:
        with Progress(console=Console(stderr=True, markup=False, highlight=False)) as progress:
            videos = find_labelled(folder)
            _classes(folder, videos)

            from ...models.vision.encoders.elu3dcnn import C3dShape
            from ...models.vision.encoders.tensors import DEVICE
            from ...models.vision.training import EncoderTraining

            examples = _read(videos, side, progress)
            shape = C3dShape(_classes(folder, list(examples)), width, side, activation)
            learned, held = split_by_group(list(examples), held_out, seed)
            training = EncoderTraining([examples[video] for video in learned], shape, epochs, rate, seed)
            task = progress.add_task(f"Training on {DEVICE}", total=epochs * training.steps_an_epoch)
            for epoch in range(1, epochs + 1):
                losses = []
                for loss in training.epoch():
                    losses.append(loss)
                    progress.advance(task)
                progress.console.print(f"Epoch {epoch}: loss {sum(losses) / len(losses):.3f}")
            training.network.save(output)
            right = sum(training.is_right(examples[v]) for v in progress.track(held, description="Testing"))
    except (EncoderError, OSError) as error:
        raise OperatorError(str(error)) from None
    print(f"Learned {len(shape.classes)} classes from {len(learned):,} videos.")
    if held:
        groups, share = len({video.group for video in held}), right / len(held)
        print(f"Right on {right:,} of {len(held):,} videos ({share:.1%}) in {groups:,} held-out groups.")
    print(f"To use it, set NEXTREEL_ENCODER=elu3dcnn:{output.resolve()}")


def _classes(folder: Path, videos: "list[Labelled]") -> tuple[str, ...]:
    classes = tuple(sorted({video.label for video in videos}))
    if len(classes) < 2:
        raise OperatorError(
            f"{folder} needs at least two folders of videos, one for each class; it has {len(classes)}."
        )
    return classes


def _read(videos: "list[Labelled]", side: int, progress: "Progress") -> "dict[Labelled, ClipExample]":
    from ...models.vision.decoding import MediaError
    from ...models.vision.training import read_example

    examples = {}
    for video in progress.track(videos, description="Reading"):
        try:
            examples[video] = read_example(video, side)
        except (MediaError, OSError) as error:
            progress.console.print(f"Left out {video.path}: {error}", soft_wrap=True)
    return examples
