"""What the OU-ISIR datasets share."""

HOMEPAGE = "http://www.am.sanken.osaka-u.ac.jp/BiometricDB/index.html"
INSTRUCTIONS = (
    "Sign Osaka University's release agreement, unpack the archive with the password that they "
    "send (7z x ARCHIVE asks for it), and give the unpacked folder."
)
TREADMILL_CITATION = """@article{makihara2012treadmill,
  author = {Makihara, Yasushi and Mannami, Hidetoshi and Tsuji, Akira and Hossain, Md. Altab and
    Sugiura, Kazushige and Mori, Atsushi and Yagi, Yasushi},
  title = {The {OU-ISIR} Gait Database Comprising the Treadmill Dataset},
  journal = {IPSJ Transactions on Computer Vision and Applications},
  year = {2012}
}"""
