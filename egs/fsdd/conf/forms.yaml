# How long stage 5 spends on the forms of FSMN.
epochs: 8  # fewer than the top level's conf/fsmn.yaml has, to leave time for the seeds
seeds: 6   # with fewer, the sign test can find no difference significant
