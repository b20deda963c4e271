family: gmm
components: 2
features: {cmvn: speaker}
