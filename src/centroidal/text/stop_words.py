"""Words that carry grammar and no topic. In a language without a list, only their low weight holds them back."""

# ruff: noqa: RUF001

import polars as pl
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

_MIN_SHARE = 0.05
# scikit-learn's list has these, but a topic can turn on them.
_MEANINGFUL = (
    "amount back bill bottom call cry detail empty fill fire front interest mill move name side system thin top"
)
_LISTS = {
    "English": " ".join(ENGLISH_STOP_WORDS - set(_MEANINGFUL.split()))
    + " aren couldn did didn does doesn doing don got hadn hasn haven having isn just ll shouldn ve wasn weren wouldn",
    "German": "aber alle alles als also am an auch auf aus bei bin bis da dann das dass daß dem den denn der des dich"
    " die diese dieser dir doch du durch ein eine einem einen einer eines er es für gibt habe haben hat hatte ich ihm"
    " ihn ihr ihre im immer in ist ja kann kein keine man mehr mein meine mich mir mit muss muß nach nicht nichts noch"
    " nur ob oder ohne schon sehr sein seine sich sie sind so über um und uns vom von vor war was weil wenn wer werden"
    " wie wir wird wo wurde zu zum zur",
    "French": "ai au aussi aux avec avez bien ce ces cette comme dans de des donc du elle elles en est et été être"
    " fait il ils je la le les leur lui ma mais me même mes moi mon ne nous on ont ou où par pas peut plus pour qu"
    " quand que qui sa sans se ses si son sont suis sur tous tout très tu un une vos votre vous était",
    "Spanish": "al como con cuando de del desde donde el él ella en entre era es esta está este esto fue ha han hay la"
    " las le les lo los más me mi muy ni no nos para pero por porque que qué se ser si sí sin sobre son su sus también"
    " te tiene todo todos tu un una uno ya yo",
    "Italian": "ai al alla anche che chi ci come con cui da dal dalla degli dei del della delle di ed era essere gli ha"
    " hanno ho il in io la le lo ma mi mia mio molto nel nella non per perché più quando questa questo se si sono su"
    " sua sul suo ti tra tutti tutto un una uno",
    "Portuguese": "ao aos as até com como da das de do dos ela ele eles em era essa esse esta está este eu foi há isso"
    " já mais mas me meu minha muito na não nas no nos os ou para pela pelo por quando que se sem ser seu são sua"
    " também tem um uma você",
    "Dutch": "aan al als bij dan dat de deze die dit door een en er geen had heb hebben heeft het hij hoe ik in is je"
    " kan maar me meer met mij mijn naar niet nog nu of om ook op over te tot uit van veel voor was wat we wel werd"
    " worden wordt ze zich zij zijn zo",
    "Russian": "без бы был была были было быть вам вас во вот все всё всегда вы где да даже для до его ее её если есть"
    " еще ещё же за из или им их как когда которые который кто ли меня мне может можно мы на нас не нет ни но ну об он"
    " она они от очень по при себе себя со так там тебя тем то того только том тот ты уже чем что чтобы это этот",
    "Chinese": "的 了 是 在 和 与 與 也 都 就 还 還 很 不 没 沒 没有 沒有 有 我 你 您 他 她 它 我们"
    " 我們 你们 他们 他們 这 這 那 这个 這個 一个 一個 我的 吗 嗎 呢 吧 啊 把 被 给 給 对 對 从 從 到 但"
    " 但是 而 或 因为 因為 所以 如果 可以 已经 已經 什么 什麼 请 請 要 会"
    " 會 能 着 过 過 得 地 个 個 为 為",
    "Thai": "ที่ และ ของ ใน เป็น มี ได้ ไม่ ให้ ไป มา จะ ว่า การ ความ กับ แต่ ก็ นี้ นั้น แล้ว อยู่ จาก โดย หรือ เพราะ ยัง ด้วย"
    " มาก เลย คือ ซึ่ง เมื่อ ถ้า ผม ฉัน เรา คุณ เขา ครับ ค่ะ คะ นะ",
}


def stop_words(counts: pl.DataFrame) -> tuple[list[str], list[str]]:
    """The languages that the documents are in, and their words. A list for another would take "war" from English."""
    lists = pl.DataFrame(
        [(language, word) for language, words in _LISTS.items() for word in set(words.split())],
        ["language", "word"],
        orient="row",
    )
    hits = counts.join(lists, on="word").group_by("document", "language").len()
    leaders = hits.filter(pl.col("len") == pl.col("len").max().over("document"), pl.col("len") > 1)
    # Neither one word nor a tie is evidence of a language.
    votes = leaders.filter(pl.col("document").is_unique())["language"].value_counts()
    least = _MIN_SHARE * counts["document"].n_unique()
    languages = sorted(votes.filter(pl.col("count") >= least)["language"])
    return languages, lists.filter(pl.col("language").is_in(languages))["word"].to_list()
