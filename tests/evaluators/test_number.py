import pytest

from driftline_evaluators import Answer, Case, Message, Number, evaluate

MARKED = {
    "The answer is 7 * 6 = 42.": "42",
    "The answer is 7x6=42 apples in 3 bags": "42",
    "The answer is (3 + 4) × 6 = 7 × 6 = 42, as 2 checks show.": "42",
    "The answer is 7 boxes × 6 eggs = 42 eggs for 2 cooks": "42",
    "The answer is $50 - $8 = $42.": "42",
    "The answer is 84 / 2 = 42": "42",
    "The answer is 100/3 ≈ 33.3": "33.3",
    "The answer is 2^3 = 8": "8",
    "The answer is 20% of 50 = 10.": "10",
    "The answer is 6 times 7, which is 42.": "42",
    "The answer is 42 = 6 × 7.": "42",
    "The answer is 42 (6 × 7 = 42, for 1 box).": "42",
    "The answer is 1/2 = 50%": "0.5",
    "The answer is approximately 3.5 km, after 2 hours.": "3.5",
    "The answer to question 3 is 12, not 13.": "12",
    "The answer is not 5. It is 6.": "6",
    "The answer is 5. Wait, is 2 + 4 really 5?\nNo, the answer is 6.": "6",
    "The answer is 9. If the answer is 10, then 3 would be left.": "9",
    "The answer is: x = -4 when y = 2": "-4",
    "Answer: 12 × 4 = 48\nCheck: 48 / 4 = 12": "48",
    "Answer: 4 + 3 = 7. Twice that is 7 × 2 = 14.": "14",
    "Answer:\n1. Add 4 and 3.\n2. Double it to get 14.": "14",
    "Answer: In 3 days she earns 18 dollars.": "18",
    "Final answer: She earns 18 dollars in 3 days.\nI used 2 steps.": "18",
    "### Final Answer\n\n$$18$$\n\nThat is for 3 days.": "18",
    "**Answer**: __18__ (3 days)": "18",
    '{"answer": "18", "confidence": 0.9}': "18",
    "<answer>18</answer> in 3 steps": "18",
    "She earns **18 dollars** in 3 days.": "18",
    "**Step 3** gives 18": "18",
    "**6** × 3 = 18": "18",
    "#### 1. Add\n4 + 3 = 7\n#### 2. Double\nThat makes 14": "14",
    "#### 1,250\n(2 steps)": "1250",
    r"\boxed{12\,500} over 2 years": "12500",
    r"\boxed{\$1{,}250.50} for 2": "1250.5",
    r"\boxed{10,\!000,\!000}": "1e7",
    r"\boxed{\textbf{18}\text{ euros}} for 3 days": "18",
    r"\boxed{x = 5} and y = 2": "5",
    r"\boxed{-\dfrac{3}{4}}, by step 2": "-0.75",
    r"\boxed{2\frac{1}{2}}": "2.5",
    r"The answer is \(12 \times 4 = 48\) for 2.": "48",
}
RUN_ON = {
    "The answer is 15.\n\nQ: Mia has 4 cups and buys 3. How many?\nA: The answer is 7.": "15",
    "The answer is 15. Question: What is 4 + 3? The answer is 7.": "15",
    "So she has 15 apples.\n\nQuestion: Mia has 4 cups and buys 3. How many?\nAnswer: 7": "15",
    "6 + 9 = 15\n\nQuestion: How many legs has a spider?\nAnswer: 8": "15",
    "15\n\nQ2: What is 4 + 3?\nA: 7": "15",
    "\\boxed{15}\n\n**Problem 2:**\nAdd four and three.\n\\boxed{7}": "15",
    "#### 15\n[Question]\nAdd 4 and 3.\n#### 7": "15",
    "#### 15\n\nMia has 4 cups and buys 3. How many now?\n#### 7": "15",
    "It is 15<|im_end|><|im_start|>user\nAnd 4 + 3?": "15",
    "答案是15。\n\n问题：4加3是多少？\n答案是7。": "15",
    "The answer is 15.\n\nQ: 4 + 3?\nA: 7" + "\n\nQ: 1 + 1?\nA: The answer is 2." * 2000: "15",
    "Question: What is 4 + 3?\nAnswer: 7": "7",
    "She has 4 cups and buys 3.\nQuestion: How many now?\nAnswer: 7": "7",
    "Step 1: Read it.\nProblem: Mia has 4 cups and buys 3.\nSo she has 7": "7",
}
UNSPACED = {
    "总共是1,250元": "1250",
    "温度是-3.5度": "-3.5",
    "结果是负4": "-4",
    "答案是42，因为6乘以7。": "42",
    "答案：12×4=48个，用了2步": "48",
    "答えは４２です。３日かかります。": "42",
    "合計は１，２５０．５円です": "1250.5",
    "りんごは36個です": "36",
    "정답은 42입니다. 3일 걸립니다.": "42",
    "ราคา250บาท": "250",
    "需要5克H2O": "5",
}
NOTATION = {
    "12 apples left (out of 20)": "12",
    "The total is 42 [1].": "42",
    "Revenue was $4,200 [2][3].": "4200",
    "There are 206 bones【4:0†source】, see [this](https://x.test/2021/7)[^1].": "206",
    "Adding 20 and 22 gives [42].": "42",
    "With input 5 it prints [25]": "25",
    "Η απάντηση είναι 12 πορτοκάλια.": "12",
    "答案是42√": "42",
    "The angle is 45⁰": "45",
    "The angle is 60^{0}": "60",
    "It is 3 × 10^0": "3",
    "It was founded in 1998².": "1998",
    "In 2020 1/4 of users left": "0.25",
    "The answer is 50 50/50": "50",
    "**Answer**–42": "42",
    "It is **–42**": "-42",
    "Total [42]": "42",
    r"The area is $24 \text{ cm}^{2}$.": "24",
    "So it is 9.8 m s^-2": "9.8",
    r"\boxed{\frac{-3}{4}}": "-0.75",
    r"\boxed{\frac34}": "0.75",
    r"\boxed{3 \cdot 10^{8}}": "300000000",
    r"\boxed{2^{10}}": "1024",
    r"The answer is $2\sqrt{3} \approx 3.46$": "3.46",
    r"The angle is $90^\circ$": "90",
    "6.02 × 10²³": "6.02e23",
    "The answer is –5.": "-5",
    "The answer is negative 5": "-5",
    "It takes 10–15": "15",
    "The answer is 2 1/2 cups": "2.5",
    "The answer is 2½": "2.5",
    "The answer is ₹1,25,000": "125000",
    '{"final_answer": 42, "confidence": 0.9}': "42",
}
CASES = MARKED | RUN_ON | UNSPACED | NOTATION


@pytest.mark.parametrize(("text", "reference"), CASES.items(), ids=[text[:50] for text in CASES])
def test_the_number_that_is_meant(text, reference):
    assert evaluate(Number(), Case(reference=reference), Answer(text)).value == 1


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("About 2.5 million people, in all.", "2500000"),
        ("The answer is $1.2 Billion, after 3 years.", "1200000000"),
        ("It lost -3 thousand", "-3000"),
        ("It raised $2.5M.", "2500000"),
        ("The answer is about 40k users, in 3 years", "40000"),
        ("-£1.2m", "-1200000"),
        ("$3B", "3000000000"),
        ("7B parameters", "7000000000"),
        ("1.5M people", "1500000"),
        ("It melts at 300K", "300"),
        ("0.5M acid", "0.5"),
        ("5m", "5"),
        ("5km", "5"),
        ("$2k$", "2"),
        ("The speed is $5m/s$.", "5"),
        ("The area is $12m^2$.", "12"),
        (r"$0.5M \text{ NaOH}$", "0.5"),
        ("The answer is $6m, up from $5m.", "6000000"),
        ("2 million 500 thousand", "2500000"),
        ("4 hundred thousand", "400000"),
        ("Réponse : 2,5 milliards d'euros", "2500000000"),
        ("Ответ: 3 млн рублей", "3000000"),
        ("12 тыс. человек", "12000"),
        ("答案是3.5万人", "35000"),
        ("答えは1億2,000万円です", "120000000"),
        ("1億2345万6789", "123456789"),
        ("3千5百万", "35000000"),
        ("2万亿", "2000000000000"),
        ("정답은 3억 5000만 원", "350000000"),
        ("答案是5千克", "5"),
        ("高3百分点", "3"),
        ("There are 7 millionaires", "7"),
        ("He has 3 hundred-dollar bills", "3"),
    ],
)
def test_a_scale_multiplies_its_figure(text, value):
    assert evaluate(Number(), Case(reference=value), Answer(text)).value == 1
    assert evaluate(Number(), Case(reference=text), Answer(value)).value == 1


@pytest.mark.parametrize(
    ("question", "reference", "text", "expected"),
    [
        ("How many millions?", "18", "18 million", 1),
        ("一共多少万人？", "18", "18万人", 1),
        ("How many millions?", "18", "18 billion", 0),
        ("How many millions?", "18", "19 million", 0),
        ("How many?", "18", "18 million", 0),
        ("How much?", "2.5", "$2.5M", 0),
        ("How many?", "40", "40k", 0),
        ("How far?", "5000000", "5m", 0),
        ("How many?", "5M", "5K", 0),
        ("How many?", "5 million", "5M", 1),
        ("How much, in millions?", "2.5", "$2.5M", 1),
        ("What does a 25m pool cost?", "18", "$18 million", 0),
        ("It had $20m and lost a tenth. What is left?", "18", "$18m", 1),
        ("Revenue in $M?", "2.5", "$2.5M", 1),
        ("Millions or billions?", "18 million", "18 billion", 0),
    ],
)
def test_a_figure_counts_alone_in_the_scale_that_was_asked_for(question, reference, text, expected):
    case = Case((Message("user", question),), reference=reference)
    assert evaluate(Number(), case, Answer(text)).value == expected


@pytest.mark.parametrize(
    "formula", [r"2\sqrt{3}", r"\frac{\sqrt{3}}{2}", r"\frac{\pi}{2}", r"2\pi", "√2", "π/2"]
)
def test_a_part_of_a_formula_is_not_its_value(formula):
    for part in "23":
        assert evaluate(Number(), Case(reference=part), Answer(rf"\boxed{{{formula}}}")).value == 0
    assert evaluate(Number(), Case(reference=formula), Answer("2")).reason == "invalid_reference"
