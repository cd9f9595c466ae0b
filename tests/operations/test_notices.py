"""Notices, sent to a real SMTP server and a real HTTP receiver on loopback."""

import base64
import email
import email.policy
import ssl
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.db.models import F
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from annotation.recruiting.ledger import set_budget
from annotation.recruiting.models import Campaign
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.lifecycle import launch_round, pause_round
from annotation.rounds.models import Participant, Round
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import release_dependants, submit_job
from metaphorum.notices import delivery
from metaphorum.notices.events import record_events
from metaphorum.notices.models import Delivery, Notice
from metaphorum.notices.recipients import set_address
from metaphorum.operations.doctor import examine_site
from metaphorum.projects.members import change_role
from metaphorum.projects.models import AuditEvent
from metaphorum.site.notice_settings import mail_server, webhook_key
from tests.engine.driving import Person
from tests.servers import free_port, wait_until

DAY, LOOPBACK = timedelta(days=1), ip_address("127.0.0.1")
SECRET = "whsec_" + base64.b64encode(b"a key that only tests use, 32 b.").decode()


class Mailbox:
    def __init__(self):
        self.letters, self.reply = [], "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.reply.startswith("250"):
            letter = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.letters.append((envelope.rcpt_tos, letter))
        return self.reply

    @property
    def subjects(self):
        return [letter["Subject"] for _to, letter in self.letters]


@pytest.fixture
def mailbox(settings):
    box, port = Mailbox(), free_port()
    server = Controller(box, hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    box.url, settings.DEFAULT_FROM_EMAIL = f"smtp://127.0.0.1:{port}", "site@example.org"
    settings.NOTICE_MAIL = mail_server(box.url, settings.DEFAULT_FROM_EMAIL)
    yield box
    server.stop()


@pytest.fixture
def receiver(settings, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.calls.append((self.path, dict(self.headers), body))
            self.send_response(server.status)
            self.send_header("Location", "/moved")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.status = [], 204
        server.events = lambda: [Webhook(SECRET).verify(b, h) for _path, h, b in server.calls]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        settings.WEBHOOK_URL = f"http://127.0.0.1:{server.server_port}/hook"
        settings.WEBHOOK_KEY = webhook_key(settings.WEBHOOK_URL, SECRET)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def reachable(manager, project):
    set_address(account=manager, address="ada@example.org")
    return manager


def tick():
    """What the scheduler does, twice over."""
    for _ in range(2):
        record_events()
        delivery.send_due_mail()
        delivery.send_due_webhooks()


def let_pass(**time):
    for model, field in (
        (Round, "launched_at"),
        (Participant, "last_active_at"),
        (AuditEvent, "created_at"),
        (Notice, "created_at"),
        (Delivery, "due_at"),
    ):
        model.objects.update(**{field: F(field) - timedelta(**time)})


def fail(project, title="Import a.csv", **more):
    job = submit_job(project=project, kind="corpora.import", title=title, params={}, **more)
    ended = {"attempt": 1, "finished_at": timezone.now(), "error": "Row 7 has worker A1B2C3."}
    Job.objects.filter(pk=job.pk).update(status="failed", **ended)
    return job


def kinds():
    return list(Notice.objects.order_by("id").values_list("kind", flat=True))


def test_a_complete_round_is_told_once_and_again_after_more_work(
    make_round, reachable, researcher, mailbox, receiver, settings
):
    set_address(account=researcher, address="researcher@example.org")
    first = Person(round := make_round(annotators_per_unit=1))
    first.work(3)
    tick()
    first.work()
    assert not kinds() and not mailbox.letters, "An annotator's request sends nothing."
    tick()
    ((to, letter),), (event,) = mailbox.letters, receiver.events()
    assert to == ["ada@example.org"] and letter["Subject"] == "[study] The round pilot is complete"
    assert f"{settings.BASE_URL}/p/study/rounds/pilot/results/" in letter.get_content()
    assert event["type"] == "round.completed"
    assert {"round": "pilot", "answers": 4, "managers": ["manager"]}.items() < event["data"].items()
    _path, headers, body = receiver.calls[0]
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"pilot", b"other"), headers)

    let_pass(days=3)
    tick()
    exclude_annotator(round=round, pseudonym=first.pseudonym, reason="Careless.")
    tick()
    assert kinds() == ["round.completed"]
    Person(round).work()
    tick()
    assert kinds() == ["round.completed"] * 2 and len(mailbox.letters) == len(receiver.calls) == 2


def test_a_round_stalls_after_a_quiet_day_but_not_while_or_just_after_it_is_paused(make_round):
    person = Person(round := make_round(annotators_per_unit=1))
    person.work(1)
    pause_round(round=round)
    let_pass(days=2)
    tick()
    launch_round(round=round)
    let_pass(hours=23)
    tick()
    assert kinds() == []
    let_pass(hours=2)
    tick()
    let_pass(days=5)
    tick()
    assert Notice.objects.get().facts == {
        "cause": "no-answers",
        "hours": 25,
        "done": 1,
        "places": 4,
    }
    person.work(1)
    tick()
    let_pass(hours=25)
    tick()
    assert kinds() == ["round.stalled"] * 2


def test_a_round_that_its_annotators_cannot_finish_stalls_sooner(make_round, reachable, mailbox):
    round = make_round(annotators_per_unit=2)
    kept, careless = Person(round), Person(round)
    kept.work(3)
    careless.work(1)
    exclude_annotator(round=round, pseudonym=careless.pseudonym, reason="Careless.")
    tick()
    assert kinds() == []
    let_pass(minutes=16)
    tick()
    assert "3 of 8 tasks are answered, and those who" in mailbox.letters[0][1].get_content()
    kept.work()
    tick()
    let_pass(minutes=16)
    tick()
    assert kinds() == ["round.stalled"]


def test_a_low_budget_is_told_once_for_each_limit(make_round, receiver):
    round = make_round()
    set_budget(round=round, limit="100")
    campaign = Campaign.objects.create(round=round, name="c", settings={}, state="running")
    campaign.postings.create(places=0, reward_cents=100, fee_cents=0)
    for places, limit, told in (
        (90, 100, 0),
        (91, 100, 1),
        (50, 100, 1),
        (95, 100, 1),
        (99, 105, 2),
    ):
        set_budget(round=round, limit=str(limit))
        campaign.postings.update(places=places)
        tick()
        assert kinds() == ["budget.low"] * told
    assert (
        "0.00 is spent, 99.00 is promised and 6.00 is left" in receiver.events()[1]["data"]["text"]
    )


def test_a_failed_job_is_told_without_its_error_or_the_jobs_that_waited(
    project, reachable, mailbox, receiver
):
    title = "Import 实验\r\nBcc: eve@example.org =?utf-8?q?=0A?=.csv"
    job = fail(project, title)
    waiting = submit_job(project=project, kind="corpora.import", title="Next", params={})
    waiting.waits_for.add(job)
    Job.objects.filter(pk=waiting.pk).update(status="waiting")
    release_dependants(job=job)
    assert Job.objects.filter(status="failed").count() == 2
    tick()
    ((to, letter),) = mailbox.letters
    assert to == ["ada@example.org"] and letter["Subject"] == f"[study] Job {job.pk} failed"
    assert "eve@" not in str(letter.items()) and "实验 Bcc: eve@" in letter.get_content()
    assert "A1B2C3" not in letter.get_content() + str(receiver.events())
    Job.objects.filter(pk=job.pk).update(attempt=2)
    tick()
    assert kinds() == ["job.failed"] * 2, "A retry that fails is news."


def test_an_outage_or_a_crash_only_delays_a_notice(
    project, reachable, mailbox, receiver, monkeypatch
):
    fail(project)
    mailbox.reply, receiver.status = "451 No room for ada@example.org", 307
    tick()
    assert [d.error for d in Delivery.objects.all()] == ["SMTPDataError: SMTP 451", "HTTP 307"]
    assert [path for path, *_ in receiver.calls] == ["/hook"], "No redirect is followed."
    mailbox.reply, receiver.status = "250 OK", 200
    let_pass(minutes=3)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(delivery, "_send", lambda _: exit())
        tick()
    let_pass(minutes=5)
    tick()
    let_pass(days=1)
    tick()
    assert len(mailbox.letters) == 1 and len(receiver.events()) == 2
    assert len({headers["webhook-id"] for _path, headers, _body in receiver.calls}) == 1


@pytest.fixture
def certified(tmp_path):
    """A server's TLS context for 127.0.0.1, and the certificate that a client must trust."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "tests")])
    private, now = ec.generate_private_key(ec.SECP256R1()), timezone.now()
    signed = (
        x509.CertificateBuilder(name, name, private.public_key(), 1, now - DAY, now + DAY)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(LOOPBACK)]), critical=False)
        .sign(private, hashes.SHA256())
    )
    certificate.write_bytes(signed.public_bytes(Encoding.PEM))
    key.write_bytes(private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
def test_the_password_goes_over_tls_and_only_to_a_trusted_server(
    project, reachable, certified, settings, monkeypatch, caplog, scheme
):
    (context, certificate), box, port, logins = certified, Mailbox(), free_port(), []

    def check(server, session, envelope, mechanism, given):
        logins.append(tuple(given))
        return AuthResult(success=given.password == b"hunter2/#@", handled=False)

    def send_with(password):
        url = f"{scheme}://ada%40example.org:{password}@127.0.0.1:{port}"
        settings.NOTICE_MAIL = mail_server(url, "site@example.org")
        let_pass(days=1)
        tick()
        return Delivery.objects.get().error

    settings.DEFAULT_FROM_EMAIL = "site@example.org"
    security = {"tls_context": context, "require_starttls": True}
    if scheme == "smtp+ssl":
        security = {"ssl_context": context, "auth_require_tls": False}
    server = Controller(
        box,
        hostname="127.0.0.1",
        port=port,
        server_hostname="localhost",
        authenticator=check,
        auth_required=True,
        **security,
    )
    server.start()
    try:
        fail(project)
        assert "CERTIFICATE_VERIFY_FAILED" in send_with("hunter2%2F%23%40") and not logins
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert send_with("hunter2") == "SMTPAuthenticationError: SMTP 535" and not box.letters
        assert send_with("hunter2%2F%23%40") == "" and len(box.letters) == 1
    finally:
        server.stop()
    assert logins[-1] == (b"ada@example.org", b"hunter2/#@")
    assert not [r for r in caplog.records if "metaphorum" in r.name and "hunter2" in r.message]


def test_an_unforeseen_fault_holds_up_no_other_notice(make_round, receiver, settings):
    for name in ("first", "broken", "last"):
        Person(make_round(name=name, annotators_per_unit=1)).work()
    Round.objects.filter(name="broken").update(settings={})
    with pytest.raises(Exception, match="questions"):
        record_events()
    assert sorted(notice.round.name for notice in Notice.objects.all()) == ["first", "last"]
    Delivery.objects.update(attempts=100)
    settings.WEBHOOK_URL = "http://127.0.0.1:hunter2/"
    delivery.send_due_webhooks()
    assert list(Delivery.objects.values_list("state", "error")) == [("abandoned", "InvalidURL")] * 2


def test_one_of_two_schedulers_sends_and_a_dead_receiver_is_given_up(project, receiver):
    fail(project)
    record_events()
    receiver.status = 500
    for same in (Delivery.objects.get(), Delivery.objects.get()):
        delivery.attempt(same)
    assert len(receiver.calls) == 1
    Delivery.objects.update(attempts=delivery.MOST_ATTEMPTS - 1)
    for _ in range(2):
        let_pass(hours=5)
        tick()
    assert len(receiver.calls) == 2 and Delivery.objects.get().state == "abandoned"


def test_a_manager_opts_out_and_a_former_manager_hears_nothing(
    project, reachable, researcher, mailbox, client_of, api_of, cli
):
    url, api = "/p/study/notices/", "/api/v1/projects/study/notices/subscription/"
    page = client_of(reachable)
    page.post(url, {"events": ["budget.low"]}, headers={"Accept-Language": "zh-hans"})
    assert api_of(reachable).get(api).json() == {"events": ["budget.low"]}
    fail(project)
    tick()
    assert not mailbox.letters and "Its page gives the cause" in page.get(url).text
    assert "no event" in cli("notice", "choose", "study", "manager", "rain", ok=False).stderr
    cli("notice", "choose", "study", "manager", "job.failed")
    job = fail(project)
    tick()
    assert mailbox.subjects == [f"[study] 作业 {job.pk} 失败"]
    fail(project)
    record_events()
    change_role(membership=researcher.memberships.get(), role="manager")
    change_role(membership=reachable.memberships.get(), role="researcher")
    tick()
    assert (
        len(mailbox.letters) == 1 and "manager: abandoned" in cli("notice", "list", "study").stdout
    )


def test_a_test_notice_goes_only_where_the_operator_said(
    project, manager, mailbox, receiver, client_of, api_of, cli, settings
):
    own = f"/api/v1/site/accounts/{manager.pk}/address/"
    assert api_of(manager).put(own, {"address": "eve@example.org"}).status_code == 403
    for wrong in ("a@example.org, b@example.org", "a@example.org\nBcc: b@example.org", "a"):
        cli("notice", "address", "manager", wrong, ok=False)
    cli("notice", "address", "manager", "ada@example.org")
    client_of(manager).post("/p/study/notices/test/")
    assert api_of(manager).post("/api/v1/projects/study/notices/test/").status_code == 202
    assert not mailbox.letters and not receiver.calls, "The scheduler sends it."
    tick()
    assert mailbox.subjects == ["[study] Test notice"] and receiver.events()[0]["type"] == "test"
    receiver.status = 403
    told = cli("notice", "test", "study", ok=False).stdout
    assert "manager\tsent" in told and "webhook\tabandoned\tHTTP 403" in told
    warnings = [f.message for f in examine_site() if (f.topic, f.level) == ("Notices", "warning")]
    assert warnings == ["The last notice failed: HTTP 403. Check METAPHORUM_WEBHOOK_URL."]
    settings.WEBHOOK_URL, settings.NOTICE_MAIL = "", {}
    assert "nowhere to go" in cli("notice", "test", "study", ok=False).stderr


@pytest.mark.parametrize(
    ("check", "given", "cause"),
    [
        (mail_server, ("127.0.0.1:25", "a@example.org"), "has the form"),
        (mail_server, ("smtp://u:hunter2@127.0.0.1:port", "a@example.org"), "has the form"),
        (mail_server, ("smtp://u:hunter2@mail.invalid", "a@example.org"), "in the clear"),
        (mail_server, ("smtp+tls://u:12/hunter2@127.0.0.1", "a@example.org"), "%2F"),
        (mail_server, ("smtp+tls://u:hunter2é@127.0.0.1", "a@example.org"), "ASCII"),
        (mail_server, ("smtp://127.0.0.1", ""), "METAPHORUM_EMAIL_FROM"),
        (webhook_key, ("127.0.0.1/hunter2", SECRET), "has the form"),
        (webhook_key, ("http://127.0.0.1/", "hunter2"), "random bytes"),
    ],
)
def test_a_wrong_setting_is_refused_and_not_repeated(check, given, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        check(*given)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.process
def test_the_scheduler_sends_what_happened_while_it_was_down(
    cli, start, tmp_path, mailbox, receiver, settings
):
    cli.environment |= {
        "METAPHORUM_SMTP_URL": mailbox.url,
        "METAPHORUM_EMAIL_FROM": "Metaphorum <site@example.org>",
        "METAPHORUM_WEBHOOK_URL": settings.WEBHOOK_URL,
        "METAPHORUM_WEBHOOK_SECRET": SECRET,
    }
    (tmp_path / "items.txt").write_text("One sentence.\nAnother sentence.\n")
    cli("import", "items", "study/test", "items.txt")
    cli("account", "create", "ada", "--admin")
    cli("notice", "address", "ada", "ada@example.org")
    settings_file = 'project = "study"\nname = "pilot"\ndataset = "test"\npreset = "cmc-labelling"'
    (tmp_path / "round.toml").write_text(settings_file)
    cli("round", "create", "round.toml")
    cli("round", "launch", "study/pilot")
    cli("round", "simulate", "study/pilot")
    start("scheduler")
    wait_until(lambda: mailbox.letters and receiver.calls, 120)
    assert mailbox.subjects == ["[study] The round pilot is complete"]
    assert [event["type"] for event in receiver.events()] == ["round.completed"]
