def short(texts):
    return [[1.0, 2.0] for _text in texts]
