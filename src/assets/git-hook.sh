# It runs `omos review` after the hook that was here before, which is beside it as NAME.before-omos.
# To skip it once, give Git --no-verify. To remove it: omos uninstall --project --only git-hooks
{{read_input}}if [ -x "$0.before-omos" ]; then
  {{pipe_input}}{{previous_hook}} "$@" || exit
fi
omos=$(command -v omos) || omos={{binary}}
{{pipe_input}}"$omos" review {{review_flag}} && exit
status=$?
[ $status = 127 ] && echo "This hook needs omos on PATH." >&2
echo "To skip the review once, give Git --no-verify." >&2
exit $status
