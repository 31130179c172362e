"""Keeps a local account's data apart from whatever else uses moto in the process.

moto has one store for the whole process, which `mock_aws()` wipes when it starts and when it stops. So each local
account has a store of its own, and moto is shown that one in the thread that holds the account's lock.
This replaces parts of moto's classes, which is why pyproject.toml pins its version.
"""

import threading
from functools import cache
from typing import Any

ACCOUNT = "123456789012"

# moto's conditional writes are not atomic without a lock, and all accounts share its caches.
_lock = threading.RLock()


class _Entered(threading.local):
    def __init__(self) -> None:
        self.states: list[MotoState] = []


_entered = _Entered()


class MotoState:
    """One account's data in moto, and its lock: inside `with state:`, this thread's moto works on that data."""

    def __init__(self) -> None:
        self.changed = threading.Condition(_lock)
        self.services: dict[str, Any] = {}
        """moto's backends, by service and then by region."""
        self.bucket_accounts: dict[str, Any] = {}
        self.open_files: list[Any] = []
        """S3's objects and uploads, each of which holds a temporary file."""

    def __enter__(self) -> None:
        _lock.acquire()
        _entered.states.append(self)

    def __exit__(self, *exception: object) -> None:
        _entered.states.pop()
        _lock.release()

    def clear(self) -> None:
        """Drops the data, and closes its temporary files."""
        for file in self.open_files:
            file.dispose()
        self.open_files.clear()
        self.services.clear()


@cache
def redirect_moto() -> None:
    """Makes moto use the data of the `MotoState` that its thread has entered. Elsewhere it works as before."""
    from moto.core import base_backend, common_models

    backends: Any = base_backend.BackendDict
    model: Any = common_models.BaseModel
    shared_account, tracked_instance = backends.__getitem__, model.__new__

    def account(self: Any, account_id: str) -> Any:
        if not _entered.states:
            return shared_account(self, account_id)
        services = _entered.states[-1].services
        if self.service_name not in services:
            services[self.service_name] = base_backend.AccountSpecificBackend(
                self.service_name, ACCOUNT, self.backend, self._use_boto3_regions, self._additional_regions
            )
        return services[self.service_name]

    def accounts(self: Any) -> Any:
        return [(ACCOUNT, self[ACCOUNT])] if _entered.states else dict.items(self)

    def bucket_accounts(self: Any) -> Any:
        return _entered.states[-1].bucket_accounts if _entered.states else vars(self)["bucket_accounts"]

    def instance(cls: Any, *args: Any, **kwargs: Any) -> Any:
        # moto lists every instance for ever, and a reset closes the files of all the S3 objects in that list.
        if not _entered.states:
            return tracked_instance(cls, *args, **kwargs)
        made = super(model, cls).__new__(cls)
        if hasattr(cls, "dispose"):
            _entered.states[-1].open_files.append(made)
        return made

    backends.__getitem__, backends.items = account, accounts
    backends.bucket_accounts = property(
        bucket_accounts, lambda self, new: vars(self).update(bucket_accounts=new)
    )
    model.__new__ = staticmethod(instance)
