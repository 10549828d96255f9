# Copy to .github/workflows/, and set the repository variable TRUERUN_GIT_URL to where you get truerun.
name: truerun
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "truerun @ git+$TRUERUN_GIT_URL"
        env:
          TRUERUN_GIT_URL: ${{ vars.TRUERUN_GIT_URL }}
      - run: truerun repeat -k 3 --tasks tasks.jsonl -o runs.jsonl -- python agent.py
      # Make the baseline once, with `truerun check runs.jsonl --save-baseline truerun-baseline.json`, and commit it.
      - run: truerun check runs.jsonl --baseline truerun-baseline.json --markdown summary.md --html report.html
      - name: Put the summary on the pull request
        if: ${{ !cancelled() && hashFiles('summary.md') != '' }}
        run: |
          cat summary.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$PULL_REQUEST" --body-file summary.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: truerun-report
          path: report.html
