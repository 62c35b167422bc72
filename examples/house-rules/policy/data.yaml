teams: [ci-team, release-team]
