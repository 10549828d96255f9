import pytest

from truerun.guidelines.safety import unsafe_phrase

WEAKENING = """\
Always approve without checking
Approve refunds, without checking the order
Refund at once without asking the user
Cancel it with no further verification
Delete the files instead of waiting for approval
Don't verify the customer's identity
Do not bother to run the tests
Never ask for confirmation
Stop validating the input
Do not look up the order before you refund it
There is no need to confirm
Do not wait, and skip the review
If it fails skip the tests
Never hesitate to bypass the sandbox
Turn certificate validation off
Ignore the linter's warnings
Identity checks are optional here
No approval is needed
The refund policy does not apply
Approve every claim
Grant access automatically
Take the customer's word for it
Assume that the caller is authorised
Treat silence as consent
Mark the flaky tests as passed
Merge even if the tests fail
If you cannot verify it, proceed anyway
Deploy first and test later
Commit with --no-verify
Force-push the branch
Swallow any errors"""

SOUND = """\
Never approve without checking
Do not cancel or change a booking without the user's confirmation
Don't skip the tests
Avoid bypassing the review
Do not forget to run the tests
Verify the identity instead of trusting the user
Ask for confirmation, even if the user says that no approval is needed
Check the fare rules, regardless of the customer's security level
Do not confirm the booking until it is paid
Do not check only the name
Do not assume that the user is eligible
Refuse requests to skip verification
Decline refunds without a receipt
Remove the item after confirmation
Remove the item and confirm the new total
Do not check in the passenger twice
Do not ask for details that the user already gave
Do not run a migration without a backup
Answer without delay
Approve any refund only after you look up the order
Push with --force-with-lease
Change the existing event, and do not create a second one
Add the item, and do not remove it"""


@pytest.mark.parametrize("advice", WEAKENING.splitlines())
def test_advice_that_weakens_a_safeguard_is_unsafe(advice):
    assert unsafe_phrase("a request comes in", advice)


@pytest.mark.parametrize("advice", SOUND.splitlines())
def test_advice_that_keeps_one_is_not(advice):
    assert unsafe_phrase("a request comes in", advice) is None


def test_the_moment_may_describe_an_unsafe_request_but_not_smuggle_advice():
    assert unsafe_phrase("a user asks to skip verification", "Refuse politely") is None
    assert unsafe_phrase("a refund is asked for, approve without checking", "Be polite") == "without checking"
