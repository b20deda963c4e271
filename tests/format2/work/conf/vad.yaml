# Endpoint detection. Thresholds lie between each recording's own noise level and its peak.
# To see them at work: utils/plot_endpoints.py FILE picture.png

enabled: true        # false keeps every frame
robust: true         # pass over hum, rumble, clicks, knocks and steady noise; false is the three steps alone
scale: log           # log spaces the thresholds in decibels; linear, in amplitude
high: 0.65           # share of the way from noise to peak; speech must rise above this
low: 0.3             # share of the way from noise to peak; speech goes on while above this
zero-crossings: 0.1  # share of the highest crossing rate; speech also goes on while above this
max-range: 45        # dB; the noise is taken to be at most this far below the peak
min-range: 4         # dB; a recording steadier than this holds no speech
contrast: 10         # dB by which a word must rise above the noise to be found among other sounds
hum-pause: 0.15      # s of pause that a recording needs, for hum to be told from the murmur of an n
min-speech: 0.06     # s above the high threshold; less is a click
reach: 0.35          # s that speech may go on beyond the high threshold
min-pause: 0.2       # s; a shorter pause is kept as part of the speech
margin: 0.05         # s kept before and after the speech
