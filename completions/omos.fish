complete --keep-order --exclusive --command omos --arguments "(OMOS_COMPLETE=fish omos -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
