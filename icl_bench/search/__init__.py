"""The search, which decides what to ship. With few rows it races a whole menu; with many, a part of them chooses first.

`run.run_search` is the way in. In the order in which a search meets them:

    selection       which searches a command runs      problem    what one is given
    pool            every row as a demo                groups     near-copies, which a row's test leaves out
    sufficiency     whether the rows can carry it      schedule   how many candidates and queries
    plan            its cost, and how it fits a cap    rounds     takes it one step at a time
    path            the stored record of what it asked menu       the candidates that it tries
    showing         the rows that each request shows   retrieval  the nearest rows to a question
    evidence        a path's outcomes, by candidate    ranking    what the choosing queries say
    choosing        the picks, where rows are many     audit      demos that do harm in a set
    looks           when it looks, and its 5% of error paired     one prompt's change against today's
    confirm         a contender's verdict at each look belief     its expected gain, and its chance
    contest         who leads for each pick            race       who is asked next
    decision        the picks with their figures
    recommendation  which of them to ship              result     all that is stored and reported
    report/         the decision in words              picks      the picks, stored whole
    grid            several models and wordings        teacher    demos that a strong model writes
    rewriting       wordings that it writes            preparing  asking it, before the search
    serving         a pick as it ships                 export     a pick as one file
    recorded        where a stopped one goes on        changes    whether it still fits the task
"""
