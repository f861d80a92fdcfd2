"""A loss that would pair every sample with every other by mistake is refused."""

import pytest

import upright
from upright.agents.algorithms.dqn import Dqn

torch = pytest.importorskip("torch")


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize(
    ("loss_of", "is_refused"),
    [
        (lambda column, targets: ((targets - column) ** 2).mean(), True),
        (lambda column, targets: torch.nn.functional.smooth_l1_loss(column, targets), True),
        (lambda column, targets: ((targets - column[:, 0]) ** 2).mean(), False),
        (lambda column, targets: ((targets[None] - column) ** 2).mean(), False),
        (lambda column, targets: ((targets.view_as(column) - column) ** 2).mean(), False),
    ],
)
def test_a_column_cannot_be_combined_with_a_flat_tensor(plugins_undone, loss_of, is_refused):
    class Mine(Dqn):
        def loss(self, q, batch):
            return loss_of(q.gather(1, batch.actions[:, None]), batch.targets)

    settings = {"steps": 200, "warmup_steps": 100, "batch_size": 16}
    if is_refused:
        with pytest.raises(upright.UserError, match=r"the shapes \(16,\) and \(16, 1\)"):
            upright.train("cartpole", Mine, **settings)
    else:
        assert "own loss" in upright.train("cartpole", Mine, **settings).learner.latest
