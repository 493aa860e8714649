"""Logging in and out, and creating or joining a group."""

from functools import partial

from starlette.responses import RedirectResponse, Response

from hushmine.console.context import Context, MemberContext
from hushmine.console.logins import COOKIE
from hushmine.console.page import Page
from hushmine.errors import HushmineError, InputError
from hushmine.group import Member


def show(context: Context) -> Page:
    return show_setup(context) if context.service.is_new else Page("login")


def log_in(context: Context) -> Page | Response:
    try:
        context.service.log_in(context.form.exact("passphrase"))
    except HushmineError as error:
        return Page("login", error)
    return _let_in(context)


def show_setup(context: Context) -> Page:
    return Page("setup")


def set_up(context: Context) -> Page | Response:
    form, service = context.form, context.service
    passphrase = form.exact("passphrase")
    if form.text("how") == "create":
        names = form.text("group"), form.text("name"), form.text("relay")
        enter = partial(Member.create, passphrase, *names, service.home)
    else:
        enter = partial(Member.join, passphrase, form.text("code"), service.home)
    try:
        if service.is_new and passphrase != form.exact("passphrase_again"):
            raise InputError("The two passphrases differ. Type them again.")
        service.enrol(passphrase, form.text("setup_code"), enter)
    except HushmineError as error:
        return Page("setup", error)
    return _let_in(context)


def show_status(context: MemberContext) -> Page:
    """The frame alone, for pages that have nothing else to bring up to date."""
    return Page("inside")


def log_out(context: MemberContext) -> Response:
    context.logins.end_all()
    response = RedirectResponse("/?ended=1", 303)
    response.delete_cookie(COOKIE, context.login.path)
    return response


def _let_in(context: Context) -> Response:
    login = context.logins.begin()
    response = RedirectResponse(login.path, 303)
    response.set_cookie(COOKIE, login.cookie, path=login.path, httponly=True, samesite="strict")
    return response
