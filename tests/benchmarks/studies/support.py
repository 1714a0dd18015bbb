"""Scripted stand-ins for models, and a short way to read findings."""

from ipd_llm_policies import LLMPolicy

STUDIES = ["framing", "persuasion", "prison_twist", "team_league", "trust_arena"]


class Double:
    """Answers `answer(prompt)`, and keeps the prompts."""

    def __init__(self, answer, **options):
        self.prompts = []
        self._answer = answer
        self.policy = LLMPolicy(self._reply, **options)

    def _reply(self, messages):
        self.prompts.append(prompt := "\n\n".join(message["content"] for message in messages))
        return self._answer(prompt) if callable(self._answer) else self._answer


def model(answer, **options):
    return Double(answer, **options).policy


def rows(results, finding, **where):
    table = results.findings[finding].table
    for column, value in where.items():
        table = table[table[column] == value]
    return table


def row(results, finding, **where):
    (found,) = rows(results, finding, **where).to_dict("records")
    return found


def tables(results):
    return {name: finding.to_json() for name, finding in results.findings.items()}
