"""One concept on one channel: an SVM, calibrated, and joined with the concept's text where the channel reads text."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from vidx.concepts.calibration import fit_sigmoid, fit_weights
from vidx.concepts.channel import Learning
from vidx.concepts.examples import TrainingSet
from vidx.concepts.kernels import kernel_values
from vidx.concepts.machines import fit_machine

# Labels and the text count the same at the first number of positives; past the second, only held-out scores move them.
_POSITIVES_LIKE_TEXT, _MOST_POSITIVES = 8, 16
# A concept's name may mean nothing to the model, and the labels should soon show that.
_TEXT_SLOPE_SPREAD = 1.0


@dataclass(frozen=True)
class Fit:
    """Log odds: coefficients × kernel over the support rows + text_weight × the text's direction + intercept."""

    support: np.ndarray
    coefficients: np.ndarray
    rho: float
    intercept: float
    held_out: np.ndarray | None  # for each example, from a machine that did not see it
    unlabelled: np.ndarray  # for the training set's unlabelled rows
    text_weight: float = 0.0

    def scaled(self, factor: float, offset: float) -> "Fit":
        return replace(
            self,
            coefficients=self.coefficients * np.float32(factor),
            intercept=factor * self.intercept + offset,
            held_out=None if self.held_out is None else factor * self.held_out + offset,
            unlabelled=factor * self.unlabelled + offset,
            text_weight=factor * self.text_weight,
        )


def fit_concept(training_set: TrainingSet, learning: Learning, compared: np.ndarray) -> Fit:
    machine = fit_machine(compared, training_set.examples, learning)
    gram = kernel_values(learning.kernel, compared[np.ix_(training_set.unlabelled, machine.support)], machine.rho)
    outputs = (gram @ machine.coefficients).astype(float) + machine.intercept
    if machine.held_out is not None:  # presumed negatives were trained on, which would hide the positives among them
        _, asked, seen = np.intersect1d(training_set.unlabelled, training_set.examples.rows, return_indices=True)
        outputs[asked] = machine.held_out[seen]
    sigmoid = fit_sigmoid(machine.held_out, training_set.examples)
    raw = Fit(machine.support, machine.coefficients, machine.rho, machine.intercept, machine.held_out, outputs)
    return raw.scaled(sigmoid.weights[0], sigmoid.offset)


def fit_partly(training_set: TrainingSet, learning: Learning, compared: np.ndarray, has: np.ndarray) -> Fit | None:
    """For a channel that only the rows marked in `has` have. The others get NaN. None if there is nothing to learn."""
    examples, unlabelled = training_set.examples, training_set.unlabelled
    own = replace(training_set, examples=examples.among(has[examples.rows]), unlabelled=unlabelled[has[unlabelled]])
    rows, positive = own.examples.rows, own.examples.positive
    if positive.all() or not positive.any() or np.ptp(compared[rows[0], rows]) == 0:
        return None
    # Positives may be commoner among the shots that have the channel. Having it must not count as evidence.
    fit = fit_concept(own, learning, compared).scaled(1, float(logit(examples.prior) - logit(own.examples.prior)))

    def spread(values: np.ndarray | None, over: np.ndarray) -> np.ndarray:
        full = np.full(len(over), np.nan)
        full[has[over]] = np.nan if values is None else values
        return full

    return replace(fit, held_out=spread(fit.held_out, examples.rows), unlabelled=spread(fit.unlabelled, unlabelled))


def with_text(fit: Fit, training_set: TrainingSet, matches: np.ndarray) -> Fit:
    """`matches` is each row's product with the text's direction. It has seen no label, so all of it is held out."""
    examples = training_set.examples
    sigmoid = fit_sigmoid(matches[examples.rows].astype(float), examples, _TEXT_SLOPE_SPREAD)
    shares = np.array([min(examples.positive.sum(), _MOST_POSITIVES), _POSITIVES_LIKE_TEXT], float)
    mix = fit_weights([fit.held_out, sigmoid.log_odds(matches[examples.rows])], examples, shares)
    fit = fit.scaled(mix.weights[0], mix.offset + mix.weights[1] * sigmoid.offset)
    weight = float(mix.weights[1] * sigmoid.weights[0])
    return replace(
        fit,
        held_out=None if fit.held_out is None else fit.held_out + weight * matches[examples.rows],
        unlabelled=fit.unlabelled + weight * matches[training_set.unlabelled],
        text_weight=weight,
    )
