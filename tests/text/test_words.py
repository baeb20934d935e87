# ruff: noqa: RUF001

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import centroidal as ct
from centroidal.text.words import blocks, word_counts


def words_of(text):
    return set(word_counts(next(blocks(pl.Series([text]))))["word"])


@pytest.mark.parametrize(
    "address",
    [
        "help@example.com",
        "josé.o'neil+1@müller-bau.example.de",
        "ｈｅｌｐ＠ｅｘａｍｐｌｅ．ｃｏｍ",
        "https://example.com/wiki/Müller?q=1",
        "www.example.com",
        "@someone",
    ],
)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("退款问题请联系", "客服处理"),
        ("配送の連絡は", "まで電話"),
        ("ติดต่อ", "โทรศัพท์"),
        ("문의는", "으로"),
        ("邮件", "，Linux"),
    ],
)
def test_only_the_address_goes(before, address, after):
    assert words_of(before + address + after) == words_of(before) | words_of(after)
    assert words_of(before)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("請求書の再発行とスマートフォンの支払い", "請求書 再発行 スマートフォン 支払い"),
        ("猫が魚を食べた。荷物が届きません", "猫 魚 食べた 荷物 届き"),
        ("ﾊﾟｽﾜｰﾄﾞを変更", "パスワード 変更"),
        ("จำนวนเงินโทรศัพท์ทำงาน", "จำนวน เงิน โทรศัพท์ ทำงาน"),
        ("แพกเกจ", "แพกเกจ"),
        ("ຂ້ອຍຮັກນ້ຳ", "ຂ້ອຍ ຮັກ ນ້ຳ"),
        ("\u200cکتاب\u200cها می\u200cخواهم\u200c", "کتاب\u200cها می\u200cخواهم"),
        ("ශ්\u200dරී ප්\u200dරවෘත්ති", "ශ්\u200dරී ප්\u200dරවෘත්ති"),
        ("അവന്\u200d col·legi hy\u2060phen", "അവന്\u200d col·legi hyphen"),
        ("ticket QXZT-4471-KLMN covid-19", "ticket covid"),
    ],
)
def test_words_are_whole(text, words):
    assert words_of(text) == set(words.split())


@pytest.mark.parametrize(
    ("subjects", "between"),
    [
        (["荷物 配送 追跡 宅配便 住所", "請求書 返金 クレジットカード 支払い 領収書"], "と"),
        (["โทรศัพท์ แบตเตอรี่ ชาร์จ กล้อง สัญญาณ", "อาหาร อร่อย กาแฟ ขนม น้ำตาล"], "และ"),
    ],
)
def test_topics_are_named_by_whole_words(subjects, between, tmp_path):
    rng, subjects = np.random.default_rng(0), [words.split() for words in subjects]
    texts = [between.join(rng.choice(subjects[at % 2], 4, replace=False)) for at in range(60)]
    found = ct.topics(texts, 2)
    assert adjusted_rand_score(np.arange(60) % 2, found.labels) == 1
    assert sorted(map(sorted, found.terms)) == sorted(map(sorted, subjects))
    found.save(tmp_path / "model.json")
    assert ct.load(tmp_path / "model.json").predict(texts).tolist() == found.labels.tolist()
