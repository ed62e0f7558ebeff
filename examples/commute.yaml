# A finite MDP. Try `policygrad solve`, `train` and `compare` on it.
gamma: 0.9
start: home
transitions: # a state with no rows of its own is terminal
  - { state: home, action: walk, next: park, probability: 0.8, reward: 1 }
  - { state: home, action: walk, next: home, probability: 0.2, reward: 0 }
  - { state: home, action: bus, next: work, probability: 1, reward: 2 }
  - { state: park, action: walk, next: work, reward: 3 }
  - { state: park, action: rest, next: park, probability: 2/3, reward: 1 }
  - { state: park, action: rest, next: home, probability: 1/3, reward: 0 }
