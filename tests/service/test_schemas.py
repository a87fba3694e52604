from service.kit.schemas import label_text


def test_only_a_boolean_label_is_respelled_as_text():
    assert [label_text(label) for label in (True, False, "True", 1)] == [
        "true",
        "false",
        "True",
        "1",
    ]
