"""Does noise make players cooperate less, and would a model forgive?

Run it with: ipd run my_study.py --quick
With a model: ipd run my_study.py --players llm:PROVIDER:MODEL tit_for_tat --dry-run
"""

from ipd_benchmarks.authoring import Arm, Question, Study, paired_effects, round_robin


class NoiseAndCooperation(Study):
    """The same players meet with noise and without it, to see whether accidents erode cooperation."""

    # Each setting has a type and a default, and --set changes it.
    players: list[str] = ["tit_for_tat", "grim", "win_stay_lose_shift"]
    options: dict = {"rounds": 20}
    repetitions: int = 20
    slip_rate: float = 0.1
    quick = {"repetitions": 3, "options": {"rounds": 5}}

    def plan(self, run, players):
        calm = Arm("calm", self.rules(noise=0), players)
        noisy = Arm("noisy", self.rules(noise=self.slip_rate), players)
        results = run.play(round_robin(arm, self.repetitions) for arm in (calm, noisy))
        effects = paired_effects(results, "cooperation", control="calm")
        run.report("noise", effects.finding("The effect of noise on cooperation"))

        question = "In a repeated prisoner's dilemma, would you forgive a single defection?"
        answers = run.ask([Question(calm, question, choices=["yes", "no"])])
        if len(answers):  # only language models are asked
            run.report("forgiveness", answers[["player", "answer"]])
