import torch
import torch.nn.functional as F
from torch.utils.data import DataLoader

from digits import noisy_digits
from model import Classifier


def main():
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model = Classifier().to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    loader = DataLoader(noisy_digits(400), batch_size=40, shuffle=True)

    for epoch in range(4):
        for images, labels in loader:
            optimizer.zero_grad()
            loss = F.cross_entropy(model(images.to(device)), labels.to(device))
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")

    model.eval()
    images, labels = noisy_digits(200).tensors
    with torch.no_grad():
        accuracy = (model(images.to(device)).argmax(1).cpu() == labels).float().mean().item()
    print(f"accuracy {accuracy:.0%}")
    return accuracy


if __name__ == "__main__":
    result = main()
