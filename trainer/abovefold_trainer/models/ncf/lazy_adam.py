"""AdamW for embedding tables, at a cost that depends on the batch size and not the table size."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, distributed, nn

_BETA1 = 0.9
_BETA2 = 0.999
_UPDATE_DECAY = _BETA1 / math.sqrt(_BETA2)  # the ratio of an idle row's consecutive updates
_BIAS_CORRECTION_STEPS = 16_384  # after this many, Adam's bias correction is 1
_MOMENTUM_STEPS = 256  # after this many, an idle row's updates are negligible
_STEP_COUNT_KEY = "steps"


class LazyAdam(torch.optim.Optimizer):
    """Dense AdamW, with each table row's updates deferred until the row is next read.

    Adam updates every row at every step, if only by momentum. Those updates have a closed-form
    sum, which is exact except that epsilon and weight decay enter it once and not at each step.

    A training step is ``gather_rows``, a backward pass through its result, and ``step``.
    """

    def __init__(
        self,
        dense_parameters: Sequence[Tensor],
        tables: Sequence[Tensor],
        learning_rate: float,
        weight_decay: float,
        epsilon: float,
    ) -> None:
        """``tables`` all have the same number of columns."""
        self._dense = _flatten_parameters(dense_parameters)
        self._table = _flatten_parameters(tables).view(-1, tables[0].shape[1])
        super().__init__([self._dense], {})
        self._learning_rate = learning_rate
        self._epsilon = epsilon
        self._decay_factor = max(1 - learning_rate * weight_decay, epsilon)
        self._step_count = 0

        self._dense_gradient = torch.zeros_like(self._dense)
        sizes = [parameter.numel() for parameter in dense_parameters]
        gradients = self._dense_gradient.split(sizes)
        for parameter, gradient in zip(dense_parameters, gradients, strict=True):
            parameter.grad = gradient.view_as(parameter)
        self._dense_moments = self._dense.new_zeros(2, len(self._dense))

        self._table_moments = self._table.new_zeros(len(self._table), 2, self._table.shape[1])
        self._last_update_steps = torch.zeros_like(self._table[:, 0], dtype=torch.int64)
        remaining_updates, epsilon_scales = _compute_step_tables()
        self._remaining_updates = (learning_rate * remaining_updates).to(self._table)
        self._epsilons = (epsilon * epsilon_scales).to(self._table)
        decay_rates = [_BETA1, _BETA2, _UPDATE_DECAY, self._decay_factor]
        self._log_decay_rates = self._table.new_tensor(decay_rates).log()

    def gather_rows(self, rows: Tensor) -> Tensor:
        """Return up-to-date ``rows`` of the concatenated tables, as a leaf with a gradient."""
        all_rows = _all_gather(rows).flatten()
        self._batch_rows, self._batch_inverse = all_rows.unique(return_inverse=True)
        self._batch_moments = self._apply_deferred_updates(self._batch_rows)
        self._batch_embeddings = nn.functional.embedding(rows, self._table).requires_grad_()
        return self._batch_embeddings

    def flush_updates(self) -> None:
        """Apply the deferred updates of every row."""
        rows = torch.arange(len(self._table), device=self._table.device)
        self._table_moments = self._apply_deferred_updates(rows)

    def zero_grad(self, set_to_none: bool = False) -> None:
        self._dense_gradient.zero_()

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        self._step_count += 1
        self._update_dense_parameters()
        self._update_table_moments()

    def state_dict(self) -> dict[str, Any]:
        state = {_STEP_COUNT_KEY: torch.tensor(self._step_count), **self._get_state_tensors()}
        return {"state": {0: state}}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        state = state_dict["state"][0]
        self._step_count = int(state[_STEP_COUNT_KEY])
        for key, tensor in self._get_state_tensors().items():
            tensor.copy_(state[key])

    def _get_state_tensors(self) -> dict[str, Tensor]:
        """Checkpoints contain these keys."""
        return {
            "layers": self._dense_moments,
            "table": self._table_moments,
            "made": self._last_update_steps,
        }

    def _update_dense_parameters(self) -> None:
        """Equivalent to ``torch.optim.AdamW``, whose overhead would be a tenth of a step."""
        gradient = self._dense_gradient
        first_moment, second_moment = self._dense_moments
        first_moment.lerp_(gradient, 1 - _BETA1)
        second_moment.mul_(_BETA2).addcmul_(gradient, gradient, value=1 - _BETA2)
        correction = math.sqrt(1 - _BETA2**self._step_count)
        step_size = self._learning_rate * correction / (1 - _BETA1**self._step_count)
        denominator = second_moment.sqrt() + self._epsilon * correction
        self._dense.mul_(self._decay_factor).addcdiv_(first_moment, denominator, value=-step_size)

    def _update_table_moments(self) -> None:
        assert self._batch_embeddings.grad is not None
        row_gradients = _all_gather(self._batch_embeddings.grad).flatten(end_dim=-2)
        first_moment, second_moment = self._batch_moments.unbind(1)
        gradient = row_gradients.new_zeros(first_moment.shape)
        gradient.index_add_(0, self._batch_inverse, row_gradients)
        scale = self._batch_embeddings.numel() / row_gradients.numel()  # 1 / process count
        # Divided by the betas, so that this step too can be deferred as one with zero gradient.
        first_moment.add_(gradient, alpha=scale * (1 - _BETA1) / _BETA1)
        second_moment.addcmul_(gradient, gradient, value=scale**2 * (1 - _BETA2) / _BETA2)
        self._table_moments.index_copy_(0, self._batch_rows, self._batch_moments)

    def _apply_deferred_updates(self, rows: Tensor) -> Tensor:
        """Update ``rows`` of the table. Return their decayed moments, which the caller stores."""
        weights = self._table.index_select(0, rows)
        moments = self._table_moments.index_select(0, rows)
        first_moment, second_moment = moments.unbind(1)
        last_steps = self._last_update_steps.take(rows)[:, None]
        decays = ((self._step_count - last_steps) * self._log_decay_rates).exp()
        moment_decays, update_decay, weight_decay = decays.split([2, 1, 1], 1)

        start = last_steps.clamp(max=_BIAS_CORRECTION_STEPS)
        end = min(self._step_count, _BIAS_CORRECTION_STEPS)
        updates = self._remaining_updates.take(start) - update_decay * self._remaining_updates[end]
        denominator = second_moment.sqrt().add_(self._epsilons.take(start))
        weights.addcdiv_(first_moment * updates, denominator, value=-1)
        self._table.index_copy_(0, rows, weights.mul_(weight_decay))
        self._last_update_steps.index_fill_(0, rows, self._step_count)
        return moments.mul_(moment_decays[:, :, None])


def _compute_step_tables() -> tuple[Tensor, Tensor]:
    """Return two tables that are indexed by step.

    The first is the sum of an idle row's later updates, in units of the learning rate times
    ``first_moment / sqrt(second_moment)``. The second is the bias correction of epsilon.
    """
    steps = torch.arange(1, _BIAS_CORRECTION_STEPS + _MOMENTUM_STEPS + 1, dtype=torch.float64)
    epsilon_scales = (1 - _BETA2**steps).sqrt()
    corrections = epsilon_scales / (1 - _BETA1**steps)
    decays = _UPDATE_DECAY ** steps[:_MOMENTUM_STEPS]
    return corrections.unfold(0, _MOMENTUM_STEPS, 1) @ decays, epsilon_scales


def _flatten_parameters(parameters: Sequence[Tensor]) -> Tensor:
    """Make ``parameters`` views of one tensor, since dispatch costs more than the arithmetic."""
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat


def _all_gather(tensor: Tensor) -> Tensor:
    """Concatenate ``tensor`` across processes. DDP would exchange whole tables instead."""
    if not distributed.is_initialized():
        return tensor
    tensors = [torch.empty_like(tensor) for _ in range(distributed.get_world_size())]
    distributed.all_gather(tensors, tensor.contiguous())
    return torch.cat(tensors)
