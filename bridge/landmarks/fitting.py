"""Fitting the classifiers, their calibration and the maximum-entropy model, all by one descent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from scipy.optimize import minimize
from torch import Tensor, nn

from bridge.features.lda import LdaStatistics
from bridge.landmarks.bank import MAXENT_OFFSETS, Calibration, Maxent
from bridge.landmarks.classifiers import Classifiers, Network, SupportVectorMachines, stacked
from bridge.landmarks.examples import Examples
from bridge.landmarks.inventory import DETECTORS
from bridge.landmarks.pronunciations import maxent_inputs
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.progress import progress
from lexicons.arrays import Floats, Ints, sigmoid

_BATCH, _CHUNK = 1024, 64  # frames in a step, and how many of them are adjacent for the network
_FEWEST_STEPS = 300
_KERNEL_WIDTH = 0.65  # over the typical distance between two frames
_SAMPLE = 120_000  # frames that second-order statistics come from
_FEWEST_EXAMPLES = 10  # of each answer, for a classifier to count


@contextmanager
def seeded() -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def _coarse(device: torch.device) -> torch.autocast:
    """Products in 16 bits where the hardware has them, which trains three times as fast."""
    native = (
        get_host_cpu_features().get("avx512bf16") if device.type == "cpu" else torch.cuda.is_bf16_supported()
    )
    return torch.autocast(device.type, torch.bfloat16, enabled=bool(native))


def _descend(
    label: str,
    checkpoints: Checkpoints,
    parameters: list[Tensor],
    loss: Callable[[], Tensor],
    frames: float,
    rate: float,
    decay: float = 0,
) -> None:
    steps = max(round(frames / _BATCH), _FEWEST_STEPS)
    optimizer = torch.optim.AdamW(parameters, rate, weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=steps, pct_start=0.1)
    done = 0
    if record := checkpoints.load("descent"):
        done, values, moments, rates, chance = record
        for parameter, value in zip(parameters, values, strict=True):
            parameter.data.copy_(value)
        optimizer.load_state_dict(moments)
        schedule.load_state_dict(rates)
        torch.set_rng_state(chance)
    with progress(label, steps - done) as advance:
        for step in range(done + 1, steps + 1):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()
            schedule.step()
            advance(1)
            record = step, parameters, optimizer.state_dict(), schedule.state_dict(), torch.get_rng_state()
            checkpoints.save_running("descent", record, last=step == steps)


def _windows(frames: Floats | Ints, firsts: Ints, length: int, context: int, device: torch.device) -> Tensor:
    rows = firsts[:, None] + np.arange(-context, length + context)
    return torch.as_tensor(frames.take(rows, axis=0, mode="clip"), device=device).float()


def _drawn(total: int, count: int) -> Ints:
    return torch.randint(total, (count,)).numpy()


def fit_network(
    examples: Examples,
    size: int,
    epochs: float,
    device: torch.device,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> Classifiers:
    """It also learns to name each frame's state, which makes its features sharper."""
    network, naming = Network(size).to(device), nn.Linear(size, int(examples.states.max()) + 1).to(device)
    coarse = _coarse(device)

    def loss() -> Tensor:
        firsts = _drawn(len(examples.states), _BATCH // _CHUNK)
        observed = _windows(examples.observed, firsts, _CHUNK, network.context, device)
        signs, states = (_windows(x, firsts, _CHUNK, 0, device) for x in (examples.targets, examples.states))
        # A stray offset and missing inputs, as another microphone or a short utterance would give.
        noise, kept = (
            torch.randn(len(firsts), 1, observed.shape[2]),
            torch.rand(len(firsts), 1, observed.shape[2]),
        )
        with coarse:
            hidden = network.hidden((observed + 0.2 * noise.to(device)) * (kept.to(device) > 0.05))
            margins, named = network.output(hidden).float(), naming(hidden).float()
        errors = nn.functional.softplus(-signs * margins) * signs.abs()
        return errors.sum(dim=2).mean() + nn.functional.cross_entropy(
            named.flatten(0, 1), states.flatten().long()
        )

    parameters: list[Tensor] = [*network.parameters(), *naming.parameters()]
    _descend("Training the network", checkpoints, parameters, loss, epochs * len(examples.states), 3e-3, 0.1)
    return network.eval()


def fit_svms(
    examples: Examples,
    size: int,
    epochs: float,
    device: torch.device,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> Classifiers:
    """The primal problem with a squared hinge, over the span of `size` frames drawn at random."""
    total, machines = len(examples.states), SupportVectorMachines(size).to(device)

    def near(frames: Ints) -> Tensor:
        return _windows(examples.observed, frames, 1, machines.context, device)

    # Frames at a landmark form classes of their own, so that the projection keeps what marks them.
    at = examples.targets[:, : len(DETECTORS)] > 0
    classes = np.where(at[:, :-2].any(axis=1), at.argmax(axis=1), len(DETECTORS) + examples.states)
    parts = (
        LdaStatistics.of(
            stacked(near(own), machines.OFFSETS)[:, 0].cpu().numpy(), classes[own], classes.max() + 1
        )
        for own in np.array_split(_drawn(total, min(total, _SAMPLE)), 40)
    )
    matrix = sum(parts, next(parts)).estimate(machines.projection.shape[1])
    machines.projection.copy_(torch.as_tensor(matrix.T.copy()))
    points = machines.project(near(_drawn(total, size)))[:, 0]
    width = _KERNEL_WIDTH * torch.pdist(points[:1000]).median()
    machines.projection /= width
    machines.vectors.copy_(points / width)
    # In these coordinates the norm of a function is that of its weights.
    values, directions = torch.linalg.eigh(machines.kernel(machines.vectors).double())
    whiten = (directions / values.clamp(min=1e-4).sqrt()).float()
    weights = torch.zeros(size, machines.output.out_features, device=device, requires_grad=True)
    biases = torch.zeros(machines.output.out_features, device=device, requires_grad=True)

    def loss() -> Tensor:
        frames = _drawn(total, _BATCH)
        signs = torch.as_tensor(examples.targets[frames], device=device)
        margins = machines.kernel(machines.project(near(frames))[:, 0]) @ (whiten @ weights) + biases
        return ((1 - signs * margins).relu().square() * signs.abs()).sum(
            dim=1
        ).mean() + weights.square().sum() / total

    _descend("Training the SVMs", checkpoints, [weights, biases], loss, epochs * total, 0.1)
    machines.output.load_state_dict({"weight": (whiten @ weights).T, "bias": biases})
    return machines.eval()


def calibrate(margins: Floats, targets: Ints) -> Calibration:
    """Platt's method: a logistic curve for each classifier, fitted to softened labels."""
    rows = []
    for scores, signs in zip(margins.T, targets.T, strict=True):
        scores, has = scores[signs != 0].astype(float), signs[signs != 0] > 0
        prior = (has.sum() + 1) / (len(has) + 2)
        line, inputs = np.array([0, np.log(prior / (1 - prior))]), np.stack([scores, np.ones(len(has))])
        if min(has.sum(), (~has).sum()) < _FEWEST_EXAMPLES:
            rows.append((*line, prior, np.nan))
            continue
        wanted, chance = np.where(has, 1 - 1 / (has.sum() + 2), 1 / ((~has).sum() + 2)), line[1]

        def cost(line: Floats, inputs: Floats = inputs, wanted: Floats = wanted) -> tuple[float, Floats]:
            odds = line @ inputs
            return float(np.mean(np.logaddexp(0, odds) - wanted * odds)), inputs @ (
                sigmoid(odds) - wanted
            ) / len(odds)

        line = minimize(cost, line, jac=True, method="L-BFGS-B", options={"gtol": 1e-7}).x
        right = (line @ inputs > chance) == has
        rows.append((*line, prior, (right[has].mean() + right[~has].mean()) / 2))
    return Calibration._make(np.array(rows, np.float32).T.copy())


def fit_maxent(
    log_odds: Floats, states: Ints, count: int, epochs: float, checkpoints: Checkpoints = NO_CHECKPOINTS
) -> Maxent:
    """Multinomial logistic regression. Its biases are less the states' log priors."""

    def inputs(frames: Ints) -> Floats:
        return maxent_inputs(log_odds.take(frames[:, None] + MAXENT_OFFSETS, axis=0, mode="clip"))

    sample = inputs(_drawn(len(states), min(len(states), _SAMPLE // 4)))
    means, covariance = sample.mean(axis=0), np.cov(sample.T)
    values, directions = np.linalg.eigh(covariance)
    whiten = torch.as_tensor(directions / np.sqrt(values + 1e-3), dtype=torch.float32)
    priors = np.log((np.bincount(states, minlength=count) + 1) / (len(states) + count)).astype(np.float32)
    weights, biases = (
        torch.zeros(len(means), count, requires_grad=True),
        torch.zeros(count, requires_grad=True),
    )

    def loss() -> Tensor:
        frames = _drawn(len(states), _BATCH)
        logits = (
            torch.as_tensor(inputs(frames) - means) @ (whiten @ weights) + biases + torch.as_tensor(priors)
        )
        errors = nn.functional.cross_entropy(logits, torch.as_tensor(states[frames]).long())
        return errors + 10 * (weights.square().sum() + biases.square().sum()) / len(states)

    _descend("Training the pronunciations", checkpoints, [weights, biases], loss, epochs * len(states), 2e-2)
    return Maxent((whiten @ weights).detach().numpy(), biases.detach().numpy(), means, covariance)
