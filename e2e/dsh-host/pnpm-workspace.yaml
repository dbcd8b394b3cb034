nodeLinker: hoisted
ignoreScripts: true
minimumReleaseAge: 0
updateNotifier: false
# This release of DSH does not boot with the newest cordis packages.
overrides:
  '@deepseek-ai/cordis': 4.0.1
  '@deepseek-ai/cosmokit': 1.8.2
  '@deepseek-ai/schemastery': 3.18.1
  '@deepseek-ai/cordis-plugin-group': 1.0.1
  '@deepseek-ai/cordis-plugin-hmr': 1.0.16
  '@deepseek-ai/cordis-plugin-include': 1.0.6
  '@deepseek-ai/cordis-plugin-loader': 1.0.2
  '@deepseek-ai/cordis-plugin-timer': 1.1.3
