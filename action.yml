name: Review Feedback Loop
description: Start a review run, submit its findings, or mark it as failed.

inputs:
  command:
    description: start, submit or fail
    default: submit
  url:
    description: The server's address
    required: true
  token:
    description: A token with the analyzer role; without one, the job's identity is used, which needs id-token write
  org:
    description: The organisation that trusts the job, if no token is given and it is not default
  tool:
    description: The reviewer's name; give the same one to every step of a review
  category:
    description: One language or shard of the tool's work
  kind:
    description: scanner or model, if the format of the file does not tell
  pr:
    description: The pull request's number, if the event does not give it
  head:
    description: The commit under review, if the event does not give it
  base:
    description: The pull request's base commit, if the event does not give it
  working-directory:
    description: The checkout, and where relative file names start
    default: .
  rules:
    description: For start, a file of the reviewer's own rules
  file:
    description: For submit, the findings as SARIF, rdjson, rdjsonl or native JSON
  paths:
    description: For submit, the files and folders that were covered, one to a line; everything if empty
  partial:
    description: For submit, true if the review stopped early
    default: "false"
  snippets:
    description: For submit, false to send no code from the checkout
    default: "true"
  gate:
    description: For submit, true to fail the step unless the gate passes; ignored on a push to the default branch
    default: "false"
  fail-on:
    description: For submit, like gate, with the least severity that holds it (LOW, MEDIUM, HIGH, CRITICAL or NEVER)
  reason:
    description: For fail, what went wrong
  post:
    description: For submit and fail, true to publish with github-token where the server does not publish
    default: "false"
  github-token:
    description: The token that post uses
    default: ${{ github.token }}

outputs:
  briefing:
    description: After start, the path of a file that holds the briefing; the file is empty if the server is down
    value: ${{ steps.run.outputs.briefing }}
  report:
    description: After submit or fail, the path of a file that holds the report as Markdown
    value: ${{ steps.run.outputs.report }}

runs:
  using: composite
  steps:
    # hashFiles() sees only the workspace, and the action's checkout is outside it.
    - id: source
      name: Download feedback, if this commit is a release
      shell: bash
      env:
        REPOSITORY: ${{ github.server_url }}/${{ github.action_repository }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(sh deploy/source-hash.sh)
        root="$RUNNER_TEMP/feedback-$hash"
        release="$REPOSITORY/releases/download/v$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)"
        if [[ ! -x "$root/bin/feedback" && "$(curl -fsSL --retry 3 "$release/source.txt")" == "$hash" ]]; then
          FEEDBACK_RELEASE=$release FEEDBACK_INSTALL_DIR=$root/bin sh deploy/install.sh >/dev/null
        fi
        {
          echo "key=feedback-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$hash"
          echo "root=$root"
          if [[ -x "$root/bin/feedback" ]]; then echo "present=true"; fi
        } >>"$GITHUB_OUTPUT"

    - id: cache
      if: steps.source.outputs.present != 'true'
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.root }}

    # Built from the action's own folder, so that the reviewed repository's toolchain file has no say.
    - id: build
      name: Build feedback
      if: steps.source.outputs.present != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        ROOT: ${{ steps.source.outputs.root }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --path bins/feedback --root "$ROOT" --target-dir "$RUNNER_TEMP/feedback-target"

    # Saved now, so that a job which fails its gate still keeps the build.
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.root }}

    # Inputs reach the script only as variables, and the program only as --name=value.
    - id: run
      name: Run feedback
      shell: bash
      env:
        ROOT: ${{ steps.source.outputs.root }}
        FEEDBACK_URL: ${{ inputs.url }}
        FEEDBACK_TOKEN: ${{ inputs.token }}
        FEEDBACK_ORG: ${{ inputs.org }}
        GITHUB_TOKEN: ${{ inputs.post == 'true' && inputs.github-token || '' }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TOOL: ${{ inputs.tool }}
        INPUT_CATEGORY: ${{ inputs.category }}
        INPUT_KIND: ${{ inputs.kind }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_HEAD: ${{ inputs.head }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_RULES: ${{ inputs.rules }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_PARTIAL: ${{ inputs.partial }}
        INPUT_SNIPPETS: ${{ inputs.snippets }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_REASON: ${{ inputs.reason }}
        INPUT_POST: ${{ inputs.post }}
      run: |
        refuse() { echo "::error::$1"; exit 2; }
        option() { if [[ -n "$2" ]]; then args+=("--$1=$2"); fi; }
        # A misspelt value is refused, because it would otherwise turn a gate off unseen.
        is_true() {
          case "$2" in
            true | True | TRUE) return 0 ;;
            false | False | FALSE) return 1 ;;
            *) refuse "$1 must be true or false" ;;
          esac
        }

        args=("$INPUT_COMMAND")
        option tool "$INPUT_TOOL"
        option category "$INPUT_CATEGORY"
        option kind "$INPUT_KIND"
        option pr "$INPUT_PR"
        option head "$INPUT_HEAD"
        option base "$INPUT_BASE"
        output=report
        case "$INPUT_COMMAND" in
          start)
            output=briefing
            option rules "$INPUT_RULES"
            ;;
          submit)
            [[ -n "$INPUT_FILE" ]] || refuse "submit needs the input file"
            while read -r path; do option path "$path"; done <<<"$INPUT_PATHS"
            if is_true partial "$INPUT_PARTIAL"; then args+=(--partial); fi
            if ! is_true snippets "$INPUT_SNIPPETS"; then args+=(--no-snippets); fi
            # Every old finding of the default branch would hold its gate.
            if [[ "$GITHUB_EVENT_NAME" != push || -n "$INPUT_PR" || "$GITHUB_REF_NAME" != "$DEFAULT_BRANCH" ]]; then
              if is_true gate "$INPUT_GATE"; then args+=(--gate); fi
              option fail-on "$INPUT_FAIL_ON"
            fi
            if is_true post "$INPUT_POST"; then args+=(--post); fi
            args+=(-- "$INPUT_FILE")
            ;;
          fail)
            option reason "$INPUT_REASON"
            if is_true post "$INPUT_POST"; then args+=(--post); fi
            ;;
          *) refuse "command must be start, submit or fail" ;;
        esac

        # Kept out of the log, where the runner would read a finding's text for workflow commands.
        file=$(mktemp "$RUNNER_TEMP/feedback-$output.XXXXXX")
        echo "$output=$file" >>"$GITHUB_OUTPUT"
        cd -- "$INPUT_WORKING_DIRECTORY"
        status=0
        "$ROOT/bin/feedback" "${args[@]}" >"$file" || status=$?
        if [[ "$output" == report ]]; then cat "$file" >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
