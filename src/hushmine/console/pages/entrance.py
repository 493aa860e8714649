"""Logging in and out, and creating or joining a group."""

from functools import partial

from starlette.responses import RedirectResponse, Response

from hushmine.console.logins import COOKIE
from hushmine.console.visit import Caller, Visit
from hushmine.errors import HushmineError, InputError
from hushmine.group.member import Member


def show(caller: Caller) -> Response:
    return show_setup(caller) if caller.keeper.is_new else caller.page("login")


def log_in(caller: Caller) -> Response:
    try:
        caller.keeper.log_in(caller.form.exact("passphrase"))
    except HushmineError as error:
        return caller.page("login", error)
    return _let_in(caller)


def show_setup(caller: Caller) -> Response:
    return caller.page("setup")


def set_up(caller: Caller) -> Response:
    form, keeper = caller.form, caller.keeper
    passphrase = form.exact("passphrase")
    if form.text("how") == "create":
        names = form.text("group"), form.text("name"), form.text("relay")
        enter = partial(Member.create, passphrase, *names, keeper.home)
    else:
        enter = partial(Member.join, passphrase, form.text("code"), keeper.home)
    try:
        if keeper.is_new and passphrase != form.exact("again"):
            raise InputError("The two passphrases differ. Type them again.")
        keeper.enrol(passphrase, form.text("setup_code"), enter)
    except HushmineError as error:
        return caller.page("setup", error)
    return _let_in(caller)


def show_status(visit: Visit) -> Response:
    """The frame alone, for pages that have nothing else to bring up to date."""
    return visit.page("inside")


def log_out(visit: Visit) -> Response:
    visit.logins.end(visit.login)
    response = RedirectResponse("/?ended=1", 303)
    response.delete_cookie(COOKIE, visit.login.path)
    return response


def _let_in(caller: Caller) -> Response:
    login = caller.logins.begin()
    response = RedirectResponse(login.path, 303)
    response.set_cookie(COOKIE, login.cookie, path=login.path, httponly=True, samesite="strict")
    return response
