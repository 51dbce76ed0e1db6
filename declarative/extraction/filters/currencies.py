"""The signs, codes and words that make a number an amount of money, and how amounts in them are written."""

import re

SIGNS = "$¢-¥֏؋৲৳૱௹฿៛\u20a0-\u20cf﷼﹩＄￠￡￥￦円圓元원"
_WITH_SIGN = re.compile(f"[{SIGNS}]")

_ISO_CODES = """
    AED AFN ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BRL BSD BTN BWP BYN BZD CAD CDF CHF CLP CNY COP CRC
    CUC CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD
    IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MRU MUR MVR
    MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD
    SHP SLE SLL SRD SSP STN SYP SZL THB TJS TMT TND TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XCG XOF
    XPF YER ZAR ZMW ZWG ZWL BTC ETH RMB NIS NTD FCFA CFA TL RM KD
"""
_WORDS = """
    Afl B/ Bs Bs.S Cg Db FBu FCFP Fdj Ft Gs Ksh KSh Kz Kč Lekë MTn Nfk Rf Rp Rs S/ Tk TSh USh kr lei zł đ soʻm
    грн руб лв ден дин тг сом сум сўм КМ บาท रु र नेरू රු ብር ރ ש"ח
    ر.س د.إ ج.م د.ك د.ب ر.ع ر.ق د.أ د.ت د.م د.ج د.ع د.ل ل.ل أ.م ج.س ر.ي ل.س
    تومان ریال ريال درهم جنيه دينار
    eur usd gbp chf pln czk vnd vnđ
    euro euros евро dollar dollars pesos reais rupees yen yuan baht đồng рублей рубля рубль гривень
"""
# These are also units, initials or plain words, as in "TOP 10" and "205/55 R16".
_DOUBTFUL = """
    ALL AMD BOB CUP GEL MOP SOS TOP D E G K L M P Q R S Р р ر Ar BD Br CF DA DH DT FC FG Fr fr JD KM kn Le LS MK Nu RF
    SR UM VT den
"""

_CAPITALISED = {word[0].upper() + word[1:] for word in _WORDS.split()}
_CERTAIN = frozenset({*_ISO_CODES.split(), *_WORDS.split(), *_CAPITALISED, "EURO", "EUROS", "F CFA", "РУБ", "ГРН"})
_ALL = _CERTAIN | frozenset(_DOUBTFUL.split())

# Prices in these have no fractions, so three digits after either mark are thousands.
_WHOLE_UNITS = frozenset(
    "rp idr ₫ đ vnd vnđ đồng ₩ ￦ 원 krw 円 ft huf irr تومان ریال "
    "clp cop pyg ₲ gs isk ugx xaf xof fcfa cfa сум uzs".split()
)
# Prices in these have three decimals, after a point.
_THOUSANDTHS = frozenset("kd kwd bd bhd omr jd jod د.ك د.ب ر.ع د.أ btc eth ₿".split())
_DECIMAL_POINT = frozenset(
    "£ ￡ gbp usd aud nzd sgd hkd mxn dollar dollars ¥ ￥ 元 圓 jpy cny rmb twd ntd yen yuan ₹ rs inr र रु rupees "
    "pkr lkr npr ৳ tk bdt ฿ thb บาท baht ₱ php rm myr ₪ ils nis ₦ ngn ksh kes aed sar egp chf".split()
)
# Not even fuel has a third decimal in these.
_TWO_DECIMALS = frozenset("₽ rub руб р рублей ₴ uah грн ₸ kzt тг".split())
_DECIMAL_COMMA = frozenset("r$ brl reais kr dkk nok sek zł pln kč czk lei ron ₺ tl try rsd дин".split())
_EURO = frozenset("€ eur euro euros".split())


def is_currency(word: str) -> bool:
    """Whether the word, beside a number, can be its currency."""
    return word.rstrip(".") in _ALL or _WITH_SIGN.search(word) is not None


def is_certain(currency: str) -> bool:
    """Whether the word is a currency and nothing else."""
    return currency.rstrip(".") in _CERTAIN or _WITH_SIGN.search(currency) is not None


def has_no_fractions(currency: str) -> bool:
    return currency.lower().rstrip(".") in _WHOLE_UNITS


def _has_decimal_point(name: str, *, currency_is_first: bool) -> bool:
    # In Quebec, a dollar sign follows a number that has a decimal comma.
    if name == "r" or (name.endswith("$") and name != "r$"):
        return currency_is_first
    return name in _DECIMAL_POINT


def usual_mark(currency: str, digits: str, *, currency_is_first: bool) -> str | None:
    """Return the decimal mark for digits such as 1,200 or 1.200, if the currency leaves no real doubt.

    Fuel and shares have prices with three decimals. So a mark that could be the currency's decimal mark stays open,
    and so does a point in less than ten euros, which is how Ireland prices a litre.
    """
    name = currency.lower().rstrip(".")
    if name in _THOUSANDTHS:
        return "." if "." in digits else None
    if name in _TWO_DECIMALS:
        return "," if "." in digits else "."
    if "," in digits and _has_decimal_point(name, currency_is_first=currency_is_first):
        return "."
    if "." in digits and (name in _DECIMAL_COMMA or (name in _EURO and digits.index(".") > 1)):
        return ","
    return None
