"""The roster: seeing it, confirming it, inviting, removing and leaving."""

from starlette.responses import Response

from hushmine.console.context import MemberContext
from hushmine.console.forms.form import digest
from hushmine.console.page import Page
from hushmine.errors import RefusedError
from hushmine.group import MemberInfo


def show(context: MemberContext) -> Page:
    return Page("group", overview=context.overview, datasets=context.datasets)


def confirm(context: MemberContext) -> Response:
    context.member.trust(context.form.text("roster"))
    context.tell("good", "You have confirmed the members.")
    return context.go("")


def invite(context: MemberContext) -> Page:
    name = context.form.text("name")
    return Page("invitation", name=name, code=context.member.invite(name))


def show_invitations(context: MemberContext) -> Page:
    """On a page of their own, since only the relay knows them, and it may be slow."""
    return Page("invitations", invitations=context.member.invitations())


def uninvite(context: MemberContext) -> Response:
    name = context.form.text("name")
    context.member.uninvite(name)
    context.tell("good", f"No code for {name} works any more.")
    return context.go("invitations")


def ask_to_depart(context: MemberContext) -> Page:
    for one in context.overview.members:
        if one.fingerprint == context.form.text("fingerprint"):
            return Page("depart", target=one, seen=_as_shown(one))
    raise RefusedError("That organization is no longer in the group.")


def depart(context: MemberContext) -> Response:
    member, form = context.member, context.form
    shown = (one for one in context.overview.members if _as_shown(one) == form.text("seen"))
    if (target := next(shown, None)) is None:
        raise RefusedError(
            f"The {form.text('name')} that this page showed is no longer in the group, so nobody "
            "was removed. Look at `hushmine members` again."
        )
    if target.is_me:
        if not member.leave():
            context.tell("caution", "The others could not be told. Ask one of them to remove you.")
        context.service.serve(member)
    else:
        member.remove(target.name, target.fingerprint)
        context.tell("good", f"{target.name} is removed. Everyone now confirms the members again.")
    return context.go("")


def _as_shown(member: MemberInfo) -> str:
    """A name can pass to another organization, and a key to another group."""
    return digest(member.name, member.fingerprint, member.joined)
