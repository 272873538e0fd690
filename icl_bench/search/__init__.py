"""The search, which decides what to ship: it chooses two prompts on some queries, and confirms them on the others.

`run.run_search` is the way in. In the order in which a search meets them:

    selection  which searches a command runs      problem    what one is given
    schedule   how many candidates and queries    plan       what that costs, and how it fits a cap
    rounds     takes it one step at a time        path       the stored record of all that it asked
    menu       the candidates that it tries       retrieval  the nearest rows for each query
    evidence   a path's outcomes, by candidate    ranking    what they say so far
    race       who is asked next, and the picks   audit      demos that do harm in a set
    confirm    the looks, and when to stop        decision   the two verdicts
    result     all that is stored and reported    report/    the decision in words, and its detail
    export     a pick as it ships                 recorded   where a stopped one goes on
"""
