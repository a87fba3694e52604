"""Human review, and what an applicant is told."""

from fastapi import Response

from fairness.core.errors import InputError
from service.console.forms import control_at, given
from service.console.routing import form_page, page, redirect
from service.console.visits import Visit
from service.decisions import reviews
from service.decisions.catalog import get_decision, replay_decision
from service.decisions.schemas import ReviewQueue, ReviewRequest, ReviewRule
from service.kit.validation import validated
from service.models.catalog import get_card
from service.notices.catalog import get_notice
from service.notices.letter import letter
from service.notices.schemas import Wording
from service.notices.wording import get_wording, nameable, set_wording
from service.web.roles import Role
from service.web.routing import ADMIN_ONLY, ANY_ROLE, allow


@form_page("/reviews", allow(Role.AUDITOR, Role.REVIEWER))
def queue(visit: Visit) -> Response:
    if decision_id := visit.form.trimmed("decision_id"):
        with visit.form.catching():
            found = get_decision(visit.store, decision_id).id
            return redirect(
                f"/reviews/{found}" if visit.may("/reviews/0") else f"/decisions/{found}"
            )
    waiting = reviews.list_queue(visit.store, ReviewQueue(**dict(visit.paging)))
    return visit.show("reviews/queue.html", waiting=waiting)


@form_page("/reviews/{decision_id}", allow(Role.REVIEWER), personal=True)
def review(visit: Visit, decision_id: str) -> Response:
    logged, form, obstacle = get_decision(visit.store, decision_id), visit.form, None
    if visit.submitted:
        with form.catching():
            favorable = form.required("word", "the final word") == "favorable"
            reason = form.required("reason", "a reason for it")
            request = validated(ReviewRequest, {"favorable": favorable, "reason": reason})
            reviews.review_decision(visit.store, logged.id, request, visit.actor)
            return redirect("/reviews", done="reviewed")
    try:
        reasons = logged.reasons or replay_decision(visit.store, logged.id).reasons
    except InputError as error:
        reasons, obstacle = None, error.detail
    return visit.show("reviews/review.html", decision=logged, reasons=reasons, obstacle=obstacle)


@page("/decisions/{decision_id}/notice", ANY_ROLE)
def notice(visit: Visit, decision_id: str) -> Response:
    return letter(get_notice(visit.store, decision_id))


@form_page("/models/{name}/review", ADMIN_ONLY)
def review_rule(visit: Visit, name: str) -> Response:
    form = visit.form
    if visit.submitted:
        with form.catching():
            rule = validated(ReviewRule, {"share": form.number("share")})
            reviews.set_review_rule(visit.store, name, rule, visit.actor)
            return redirect(visit.request.url.path, done="saved")
    setting = reviews.get_review_setting(visit.store, name)
    if not form.error and setting.share is not None:
        form.extend([("share", f"{100 * setting.share:g}%")] * (not form.flag("share")))
    return visit.show("reviews/rule.html", card=get_card(visit.store, name), setting=setting)


@form_page("/models/{name}/reasons", ADMIN_ONLY)
def wording(visit: Visit, name: str) -> Response:
    form, features = visit.form, nameable(visit.store, name)
    if visit.submitted:
        with form.catching():
            phrases = {}
            for feature in features:
                code, text = control_at("code", feature), control_at("text", feature)
                if form.flag(code) or form.flag(text):
                    phrase = form.text(code) or feature, form.required(text, "a text for the code")
                    phrases[feature] = dict(zip(("code", "text"), phrase, strict=True))
            set_wording(visit.store, name, validated(Wording, given(phrases)), visit.actor)
            return redirect(visit.request.url.path, done="saved")
    elif not any(control.startswith(("code.", "text.")) for control, _ in form.fields):
        for feature, own in get_wording(visit.store, name).root.items():
            form.extend((control_at(part, feature), words) for part, words in own)
    return visit.show("reviews/wording.html", card=get_card(visit.store, name), features=features)
