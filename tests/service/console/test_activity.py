import re
from html import unescape

from tests.support.console import Client
from tests.support.server import ok


def test_entries_link_to_what_they_name_while_it_is_there(server, api, loans, loans_request):
    def links():
        console = Client(server.url)
        cells = re.findall(r'class="prose"><a href="([^"]+)"', console.get("/activity").text)
        assert {console.get(unescape(address)).status_code for address in cells} == {200}
        return set(cells)

    lasting = links()
    assert lasting == {"/models/loans/versions/1", f"/files/{loans_request['dataset_id']}"}
    # Its name holds another file's id.
    file = api.upload(loans.head(300), f"({loans_request['dataset_id']}).csv")["id"]
    api.fit(name="brief", **loans_request)
    ok(api.put("/v1/models/brief/schedule", json={"period": "day"}))
    ok(api.put("/v1/models/brief/review", json={"share": 0.1}))
    seats = {"dataset_id": file, "id_column": "applicant_id", "seats": 5}
    selection = ok(api.post("/v1/models/brief/selections", json=seats), 201)
    kept = {f"/seats/{selection['id']}", f"/audits/{selection['audit_id']}"}
    tabs = {f"/models/brief/{tab}" for tab in ("versions/1", "schedule", "review")}
    assert links() == lasting | kept | tabs | {f"/files/{file}"}
    ok(api.delete("/v1/models/brief"), 204)
    ok(api.delete(f"/v1/datasets/{file}"), 204)
    assert links() == lasting | kept
