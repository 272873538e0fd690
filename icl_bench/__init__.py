"""How many demonstrations does a prompt need, which ones, and how sure is that?"""
