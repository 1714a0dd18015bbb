from ._results.findings import Chart as Chart
from ._results.findings import Finding as Finding
from ._results.results import Results as Results
from ._results.results import load_run as load_run
from ._runs.run import UnfinishedRunWarning as UnfinishedRunWarning
from ._store.database import StoreError as StoreError
from ._tournament import sweep as sweep
from ._tournament import tournament as tournament
