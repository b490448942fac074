version: 1
base: tiny
plugins:
  regulator: {library: libregulator.so, insert: l2.miss}
regulator:
  rate: 1
