"""Text that is hard to lay out: wide, combining and invisible characters, markup and control codes."""

from hypothesis import strategies as st

THAI = "ท้องฟ้าเป็นสีน้ำเงินเพราะแสงอาทิตย์กระเจิงในชั้นบรรยากาศ ซึ่งเรียกว่าการกระเจิงแบบเรย์ลี"
HINDI = "आकाश नीला क्यों दिखता है, इसका कारण प्रकाश का प्रकीर्णन है"
_SCRIPTS = ["天", "น้ำ", "ที่", "क्षि", "بِسْمِ", "e\u0301", "\u1112\u1161\u11ab", "🙂", "👩‍👩‍👧", "🇹🇭", "❤️"]
_INVISIBLE = ["\u200b", "\u200d", "\u0301", "\u0e49", "\ufeff", "\u00ad"]
_MARKUP = ["\x1b[2J", "**", "`", "|"]

awkward_text = st.lists(st.sampled_from([*"ab \n\t\r", "word ", *_SCRIPTS, *_INVISIBLE, *_MARKUP])).map(
    "".join
)
