"""An algorithm of your own: upright --plugin hill_climbing.py train cartpole hill-climbing"""

import numpy as np

import upright
from upright import setting
from upright.agents.algorithms.explanation import Equation, Explanation, Ranking, Term
from upright.agents.algorithms.learner import Brain, Learner
from upright.agents.algorithms.settings import AgentSettings
from upright.agents.networks.functions import Layers


class ClimbSettings(AgentSettings):
    noise: float = setting(0.5, "Higher tries bolder changes.", 0.01, 10, log=True, live=True, main=True)
    tries: int = setting(32, "More tries in each round find a good change sooner.", 2, 500, main=True)


@upright.register_algorithm
class HillClimbing(Learner[ClimbSettings]):
    name = "hill-climbing"
    title = "Hill climbing"
    idea = "Jiggle a linear policy in many ways, and keep whichever did best."
    Settings = ClimbSettings
    in_rounds = True  # a world that has finished waits for the others

    def world_count(self):
        return self.settings.tries

    def setup(self):
        self.weights = np.zeros((self.n_inputs, self.n_actions))
        self.jiggle()

    def jiggle(self):
        noise = self.rng.standard_normal((self.settings.tries, *self.weights.shape))
        self.tries = self.weights + self.settings.noise * noise

    def tick(self):
        self.worlds.step(np.einsum("wi,wia->wa", self.worlds.obs, self.tries).argmax(1))
        if self.worlds.round_over:
            self.update_record = self.worlds.scores.copy()  # optional: what `explain` needs
            self.weights = self.tries[self.worlds.scores.argmax()]
            self.latest = {"best of the round": self.worlds.scores.max()}
            self.jiggle()
            self.worlds.start_round()

    def brain(self):
        return Brain("scores", Layers([(self.weights, np.zeros(self.n_actions))], "tanh"))

    def explain(self, scores):
        """Optional: the last update, for the microscope."""
        score = Term(r"J(\theta_i)", "The return of this try.", scores)
        best = Term(r"\mathrm{max}_i\,J(\theta_i)", "The best return of the round.", scores.max())
        rule = [Equation("Keep if", [score, "=", best], HillClimbing.tick, ["self.weights ="])]
        charts = [Ranking("The tries, by return", scores, faint=scores < scores.max())]
        return Explanation("The best try becomes the policy.", rule, charts, samples=len(scores), noun="try")
