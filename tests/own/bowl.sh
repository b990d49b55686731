# A quick command for fault tests. Trial n waits, with a child, while the file hold-n exists.
if [ -e "hold-$HPSEARCH_TRIAL" ]; then
    sh -c 'echo $PPID $$ > "held-$0"; while [ -e "hold-$0" ]; do echo >> rounds; sleep 0.02; done' \
        "$HPSEARCH_TRIAL"
fi
printf 'value=%s\n' "$1.9" "$1.5" "$1.$HPSEARCH_SEED"
