"""OUTGOING: use ipd_baselines.authoring.TablePlayer."""

from abc import abstractmethod

from ipd_baselines import _tabular
from ipd_env import PublicRules, Setting, StateTable


class TablePlayer(_tabular.TablePlayer):
    @abstractmethod
    def _table(self, rules: PublicRules) -> StateTable: ...

    def build_table(self, setting: Setting) -> StateTable:
        return self._table(setting.rules)
