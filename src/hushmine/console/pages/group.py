"""The roster: seeing it, confirming it, inviting, removing and leaving."""

from starlette.responses import Response

from hushmine.console.visit import Visit
from hushmine.errors import InputError, RefusedError


def show(visit: Visit) -> Response:
    try:
        visit.member.store.read().me  # noqa: B018 - raises with the reason
    except (InputError, RefusedError) as error:
        return visit.page("no_group", reason=str(error) if isinstance(error, RefusedError) else "")
    return visit.page("group", overview=visit.overview, datasets=visit.member.datasets())


def confirm(visit: Visit) -> Response:
    visit.member.trust(visit.form.text("roster"))
    return visit.go("", "You have confirmed the members.")


def invite(visit: Visit) -> Response:
    name = visit.form.text("name")
    return visit.page("invitation", name=name, code=visit.member.invite(name))


def ask_to_depart(visit: Visit) -> Response:
    name = visit.form.text("name")
    if name not in [one.name for one in visit.overview.members]:
        raise InputError("The group has no such member.")
    return visit.page("depart", name=name, is_me=name == visit.overview.me)


def depart(visit: Visit) -> Response:
    name, member = visit.form.text("name"), visit.member
    if name != member.overview().me:
        member.remove(name)
        return visit.go("", f"{name} is removed. Everyone now confirms the members again.")
    member.leave()
    visit.keeper.serve(member)
    return visit.go("", "You have left the group.")
